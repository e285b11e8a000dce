"""Boards as files. Nothing is imported here, so that a small solve loads the writer alone."""
