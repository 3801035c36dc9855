"""The autoencoder of "Push it to the Limit" (arXiv 1910.02713). Only `presets` imports without torch."""
