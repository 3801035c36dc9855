"""Eigenlens: see what an image dataset is made of, and get the wrong images out of it."""
