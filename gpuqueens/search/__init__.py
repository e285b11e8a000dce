"""Restarts, their winners, and streams of boards."""
