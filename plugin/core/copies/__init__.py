"""Finding copies of a picture: cheap features propose pairs, and aligning each pair decides."""

from .grouping import Copies, are_identical, copies_across, group_copies

__all__ = ["Copies", "are_identical", "copies_across", "group_copies"]
