"""Scores free-form replies to puzzles, such as a language model writes."""
