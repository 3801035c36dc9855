"""The mean images of groups."""
