"""Keeping folders and coordinates out of the stored values that a report is drawn from."""

import re
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Any

SEPARATORS = "/\\"
_COORDINATE_WORDS = {"lat", "latitude", "lon", "lng", "longitude", "latlon", "latlng", "gps", "coordinates"}


class Locations:
    """Cuts known folders out of texts. No text is changed for merely looking like a path."""

    def __init__(self, values: Iterable[Any]) -> None:
        """Learn the folders of those values that are absolute paths or URLs, and all folders above them."""
        folders = {value[: max(map(value.rfind, SEPARATORS)) + 1] for value in values if _is_path(value)}
        # The root alone, as in "/" or "s3://", gives nothing away.
        self._folders = {
            folder[:end]
            for folder in folders
            for end in _ends(folder)[1:]
            if folder[end - 2] not in SEPARATORS
        }
        self._given: dict[str, str] = {}
        self._taken: set[str] = set()

    def hide(self, value: Any) -> Any:
        """Give a stored text, or lists and dicts of them, without the folders. Texts stay distinct."""
        if isinstance(value, dict):
            return {self.hide(name): self.hide(part) for name, part in value.items()}
        if isinstance(value, list):
            return list(map(self.hide, value))
        return self._distinct(value) if isinstance(value, str) else value

    def _distinct(self, text: str) -> str:
        if text not in self._given and (hidden := self._without_folders(text)) != text:
            # Groups go by their names, and two folders may each hold a clip.mp4.
            distinct, number = hidden, 1
            while distinct in self._taken:
                number += 1
                distinct = f"{hidden} ({number})"
            self._given[text] = distinct
            self._taken.add(distinct)
        return self._given.get(text, text)

    def _without_folders(self, text: str) -> str:
        for end in reversed(_ends(text)):
            for start in range(end):
                if text[start:end] in self._folders:
                    return f"{self._without_folders(text[:start])}…/{text[end:]}"
        return text


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and (
        value.startswith(("/", "~/")) or "://" in value or PureWindowsPath(value).is_absolute()
    )


def _ends(text: str) -> list[int]:
    """List the places right after each separator."""
    return [place for place, character in enumerate(text, 1) if character in SEPARATORS]


def names_coordinates(field: str) -> bool:
    """Tell whether a field's name, such as `gps_lat` or `pickupLongitude`, says that it holds coordinates."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", field)
    return not _COORDINATE_WORDS.isdisjoint(word.lower() for word in words)
