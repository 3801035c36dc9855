"""The Metadata tab."""

from .page import MetadataPage

__all__ = ["MetadataPage"]
