"""Forms, progress and cancelling around the analyses."""
