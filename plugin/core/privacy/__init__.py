"""Taking what is private out of text that is going to be shared."""
