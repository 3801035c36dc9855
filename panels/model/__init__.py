"""The Model tab."""

from .page import ModelPage

__all__ = ["ModelPage"]
