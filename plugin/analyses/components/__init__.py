"""PCA and ICA of pixels, patches, autoencoder codes and embeddings."""
