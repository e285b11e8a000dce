"""Spreads board numbers over the workers of a Dask cluster."""
