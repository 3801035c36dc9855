"""The public functions, one analysis a file."""
