"""The back ends, which do the work: what is asked of them, their three implementations, and the choice among them."""
