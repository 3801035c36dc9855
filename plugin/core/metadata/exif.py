"""What a photo's EXIF data says of its camera, time and place. No pixels are decoded."""

import re
import warnings
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from ..images.files import read_head
from ..images.formats import explain, format_of
from ..images.pillow import pillow_class
from ..runtime.progress import Report
from ..runtime.threads import map_in_threads

Hemisphere = Literal["north", "south"]

FILES_A_TASK = 64
TIMES_OF_DAY = ("night", "morning", "afternoon", "evening")
SEASONS = ("winter", "spring", "summer", "autumn")
PILLOW_PLUGINS = {
    ".jpg": "Jpeg",
    ".png": "Png",
    ".tif": "Tiff",
    ".webp": "WebP",
    ".avif": "Avif",
    ".heic": "Heif",
}


class Exif(NamedTuple):
    """What one file says. Whatever is absent or makes no sense is None.

    Attributes:
        camera: The make and the model.
        time: What the camera's clock showed, without a time zone.
        place: The longitude and the latitude, in degrees.
    """

    camera: str | None = None
    time: datetime | None = None
    place: tuple[float, float] | None = None


def time_of_day(time: datetime) -> str:
    """Name the quarter of the day. Night is from 0:00 to 6:00."""
    return TIMES_OF_DAY[time.hour // 6]


def season(time: datetime, hemisphere: Hemisphere) -> str:
    """Name the meteorological season. A northern winter is December to February."""
    return SEASONS[(time.month // 3 + 2 * (hemisphere == "south")) % 4]


def read_exifs(paths: Sequence[str], report: Report) -> list[Exif | str]:
    """Give each file's EXIF data, or else the reason why the file cannot be read."""
    distinct = list(dict.fromkeys(paths))
    starts = range(0, len(distinct), FILES_A_TASK)
    found: list[Exif | str] = []
    report("Reading EXIF", 0.0)
    # Pillow warns of each damaged tag, and reads on.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for batch in map_in_threads(
            lambda index: list(map(_try, distinct[index : index + FILES_A_TASK])), starts
        ):
            found += batch
            report("Reading EXIF", len(found) / len(distinct))
    by_path = dict(zip(distinct, found, strict=True))
    return [by_path[path] for path in paths]


def read_exif(path: str) -> Exif:
    """Read one file. A format that has no EXIF data gives an empty answer."""
    plugin = PILLOW_PLUGINS.get(format_of(read_head(path)).suffixes.partition(" ")[0])
    if plugin is None:
        return Exif()
    with pillow_class(plugin)(path) as image:
        tags = Image.Image.getexif(image)  # PNG's own method decodes the pixels.
        details, gps = tags.get_ifd(IFD.Exif), tags.get_ifd(IFD.GPSInfo)
        # The plain DateTime tag is left alone: it tells when the file was last edited.
        times = (_time(details.get(tag)) for tag in (Base.DateTimeOriginal, Base.DateTimeDigitized))
        camera = _camera(_text(tags.get(Base.Make)), _text(tags.get(Base.Model)))
        return Exif(camera, next(filter(None, times), None), _place(gps))


def _try(path: str) -> Exif | str:
    try:
        return read_exif(path)
    except Exception as error:  # A damaged file can make a parser raise anything, and must fail alone.
        return explain(error)


def _text(value: Any) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    return " ".join(text.partition("\0")[0].split()) if isinstance(text, str) else ""


def _camera(make: str, model: str) -> str | None:
    # Many models repeat the make: "NIKON CORPORATION", "NIKON D90".
    repeats = model.casefold().startswith(make.partition(" ")[0].casefold())
    return (model if repeats else f"{make} {model}".strip()) or None


def _time(value: Any) -> datetime | None:
    parts = re.match(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)", _text(value))
    try:
        return parts and datetime(*map(int, parts.groups()))  # type: ignore[arg-type]
    except ValueError:  # A clock that was never set writes zeros.
        return None


def _place(gps: Mapping[int, Any]) -> tuple[float, float] | None:
    try:
        longitude = (
            _degrees(gps[GPS.GPSLongitude]) * {"E": 1, "W": -1}[_text(gps[GPS.GPSLongitudeRef]).upper()]
        )
        latitude = _degrees(gps[GPS.GPSLatitude]) * {"N": 1, "S": -1}[_text(gps[GPS.GPSLatitudeRef]).upper()]
    except KeyError, TypeError, ValueError:
        return None
    # A receiver without a fix writes zeros, or marks its last known place as void.
    has_fix = (longitude, latitude) != (0, 0) and _text(gps.get(GPS.GPSStatus)) != "V"
    return (longitude, latitude) if has_fix and abs(longitude) <= 180 and abs(latitude) <= 90 else None


def _degrees(value: Any) -> float:
    parts = value if isinstance(value, tuple) else (value,)
    return sum(float(part) / 60**place for place, part in enumerate(parts))
