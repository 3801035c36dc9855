"""Finding the odd images of a dataset, the groups that they form, and the words for what is odd."""
