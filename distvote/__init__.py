"""District-level election analysis on Dask, xarray and Zarr."""
