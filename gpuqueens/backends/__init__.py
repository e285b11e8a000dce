"""Where the work runs, what is asked of each place, and the choice among them."""
