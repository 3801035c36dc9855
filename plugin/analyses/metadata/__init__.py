"""Signals and EXIF data, and what goes with each class."""
