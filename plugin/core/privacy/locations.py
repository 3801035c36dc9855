"""Keeping folders and coordinates out of the stored values that a report is drawn from."""

import re
from typing import Any

_FOLDER = r"(?:[^\\/\n]*[^\s\\/][\\/]+)"  # Its name may hold spaces, but one before a slash ends the path.
_FOLDERS = re.compile(
    rf"""
    (?: \b[a-z][a-z0-9+]+:///? | \b[a-z]:[\\/]+ | (?<![\w\\])\\\\(?=\w) | (?<!\w)~/ ) {_FOLDER}*
    | (?<![\w.…)\]/]) /+(?=\S) {_FOLDER}+   # A slash and one word, as in "cat /dog", name no folder.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_DEGREES = r"[-+−]?\b(\d{1,3})\.\d{3,}°?(?:\s?[NSEW]\b)?"
_POSITION = re.compile(
    rf"{_DEGREES}(?:\s*[,;/]\s*|\s+)(?:[A-Za-z]+\s*[=:]\s*)?{_DEGREES}"
    r"""|\b\d{1,3}(?:\.\d+)?\s?°[\d\s.'′"″]*[NSEW]\b"""
)
_COORDINATE_WORDS = {"lat", "latitude", "lon", "lng", "longitude", "latlon", "latlng", "gps", "coordinates"}


class Locations:
    """Cuts paths to their last part, and blanks positions. Values that differed still differ afterwards."""

    def __init__(self) -> None:
        self._given: dict[str, str] = {}
        self._taken: set[str] = set()

    def hide(self, value: Any) -> Any:
        """Give a stored text, or lists and dicts of them, without locations."""
        if isinstance(value, dict):
            return {self.hide(name): self.hide(part) for name, part in value.items()}
        if isinstance(value, list):
            return list(map(self.hide, value))
        return self._hide_text(value) if isinstance(value, str) else value

    def _hide_text(self, text: str) -> str:
        if text in self._given:
            return self._given[text]
        hidden = _POSITION.sub(_blank, _FOLDERS.sub("…/", text))
        if hidden == text:
            return text
        # Groups go by their names, and two folders may each hold a clip.mp4.
        distinct, number = hidden, 1
        while distinct in self._taken:
            number += 1
            distinct = f"{hidden} ({number})"
        self._given[text] = distinct
        self._taken.add(distinct)
        return distinct


def _blank(position: re.Match[str]) -> str:
    """Two numbers below 1 are shares or scores. As degrees, they would lie in the open sea."""
    return position[0] if position.groups() == ("0", "0") else "[coordinates]"


def names_coordinates(field: str) -> bool:
    """Tell whether a field's name, such as `gps_lat` or `pickupLongitude`, says that it holds coordinates."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", field)
    return not _COORDINATE_WORDS.isdisjoint(word.lower() for word in words)
