"""Proofs, CP-SAT and counting."""
