"""Running on Dask. Nothing imports this package unless `--scheduler` is given."""
