"""What defines a search, for every back end."""
