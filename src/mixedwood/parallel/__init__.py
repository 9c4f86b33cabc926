"""Who does the work: threads, or Dask workers."""
