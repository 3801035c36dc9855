"""The Components tab."""

from .page import ComponentsPage

__all__ = ["ComponentsPage"]
