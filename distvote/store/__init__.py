"""The Zarr store. It knows nothing about elections."""
