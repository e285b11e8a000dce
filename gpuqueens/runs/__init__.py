"""How any job is run: the one loop, its settings, its workers, and the sinks that its results go to."""
