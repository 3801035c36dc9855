"""Mean images, and the shortcuts that they show."""
