"""Values and limits that every other folder uses."""
