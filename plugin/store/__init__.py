"""All reading and writing of datasets."""
