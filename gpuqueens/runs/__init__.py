"""A job from start to end: its result, folders and clusters."""
