"""Taking folders and coordinates out of text that is going to be shared."""

import re

_FOLDERS = re.compile(
    r"""
    (?: \b[a-z][a-z0-9+]+://                # A URL,
      | \b[a-z]:[\\/]                       # a drive,
      | (?<![\w\\])\\\\(?=\w)               # a network share,
      | (?<![\w.…<)\]}/])(?<!&lt;)~?/(?=[^\s>])  # or a slash that neither joins words nor closes a tag.
    )
    (?:[^<>\n]*[\\/])?                      # Names may hold spaces, so all goes up to the last slash.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_DEGREES = r"[-+−]?\b\d{1,3}\.\d{3,}°?(?:\s?[NSEW]\b)?"
_COORDINATES = re.compile(
    rf"{_DEGREES}(?:\s*[,;/]\s*|\s+)(?:[A-Za-z]+\s*[=:]\s*)?{_DEGREES}"
    r"""|\b\d{1,3}(?:\.\d+)?\s?°[\d\s.'′"″]*[NSEW]\b"""
)
_COORDINATE_WORDS = {"lat", "latitude", "lon", "lng", "longitude", "latlon", "latlng", "gps", "coordinates"}


def redact(text: str) -> str:
    """Shorten each absolute path to its last part, and blank out latitudes and longitudes."""
    return _COORDINATES.sub("[coordinates]", _FOLDERS.sub("…/", text))


def names_coordinates(field: str) -> bool:
    """Tell whether a field's name, such as `gps_lat` or `pickupLongitude`, says that it holds coordinates."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", field)
    return not _COORDINATE_WORDS.isdisjoint(word.lower() for word in words)
