"""From a job to pictures and labels."""
