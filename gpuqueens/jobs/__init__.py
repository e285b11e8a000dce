"""The kinds of long job. Each file holds one: its options, its work, its report and its Python function."""
