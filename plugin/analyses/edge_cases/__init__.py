"""The odd images of a dataset."""
