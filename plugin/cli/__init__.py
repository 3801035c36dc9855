"""The commands, the demo data and the set-up."""
