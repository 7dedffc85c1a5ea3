"""Videos and pictures in; tables, overlays and plots out."""
