"""The formats of label files, one module each."""
