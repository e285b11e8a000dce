"""A job's boards as a folder of parts, which any kill leaves resumable."""
