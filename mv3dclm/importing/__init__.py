"""From scans and morphable heads to a head library."""
