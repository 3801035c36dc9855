"""What the pages of all tabs are made of."""
