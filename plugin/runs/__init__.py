"""What every analysis stands on: its declaration, and the saved run that it returns."""
