"""Spreads numbered work over the workers of a Dask cluster."""
