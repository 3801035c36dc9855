"""The synthetic scans behind `eigenlens demo`."""
