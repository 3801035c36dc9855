"""Principal and independent components of any features."""
