"""The definitions of the methods: the plans, tables and random numbers that every back end obeys."""
