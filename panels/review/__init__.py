"""The Review tab: copies and edge cases, to be removed or kept."""

from .page import ReviewPage

__all__ = ["ReviewPage"]
