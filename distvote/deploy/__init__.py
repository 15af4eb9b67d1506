"""Runs jobs on Kubernetes, through the Dask operator."""
