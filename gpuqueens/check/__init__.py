"""Whether a board is a solution, and if not, why."""
