"""A job as a folder of parts, which any kill leaves resumable."""
