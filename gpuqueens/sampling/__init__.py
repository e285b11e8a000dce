"""Uniform boards, estimates and puzzles."""
