"""Jobs, and where they run: the cache, local workers and Dask."""
