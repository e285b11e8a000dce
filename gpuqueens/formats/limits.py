"""Limits that the writer and the readers share."""

MAX_GRID = 4096  # the largest n of a text grid or 0/1 matrix, whose size grows as n squared
MAX_DEPTH = 32  # how deep brackets may nest
