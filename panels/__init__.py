"""The panels. Python decides what they show; `web/` lays it out."""
