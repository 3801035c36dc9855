"""Where work runs and what it keeps: threads, devices, the cluster, downloads and the cache."""
