"""The methods that give certain answers: inspection, the complete search, CP-SAT and counting."""
