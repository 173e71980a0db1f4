"""Other processes: the pool on this machine, a Dask cluster, and what is sent to them."""
