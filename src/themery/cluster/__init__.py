"""All that knows Dask, which is imported only when a cluster is named."""
