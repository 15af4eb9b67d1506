"""Runs units of work on Dask. It knows nothing about elections."""
