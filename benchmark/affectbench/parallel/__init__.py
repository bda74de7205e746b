"""Where work runs: this machine's cores, a Dask cluster, and devices."""
