"""What a machine needs before Eigenlens can run on it."""
