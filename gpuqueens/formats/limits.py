"""Limits that the writer and the readers share."""

MAX_GRID = 4096
"""The largest n of a text grid or 0/1 matrix, whose size grows as n squared."""

MAX_DEPTH = 32
"""How deep brackets may nest."""
