"""Each photo's camera, time and place, from its EXIF data (Alsallakh et al., section 2.4)."""

from datetime import UTC
from itertools import compress
from typing import Annotated, Any

import fiftyone as fo
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection

from ...core.errors import InputError
from ...core.metadata.countries import country_at
from ...core.metadata.exif import Exif, Hemisphere, read_exifs, season, time_of_day
from ...core.runtime.progress import Report
from ...runs.declaration import Progress, Prominent, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.options import Key
from ...runs.run import Run, Scoring, reasons_by_id
from ...store.fields import Field
from ...store.items import Items, first_items, list_items
from ...store.records import Body, Header
from ...store.tables import Table
from .overview import draw_fields

FIELDS = [
    Field("found", "Whether the file's EXIF data names a camera, a time or a place", fo.BooleanField),
    Field("camera", "The make and model of the camera", fo.StringField),
    Field("time", "What the camera's clock showed, stored as if it were UTC", fo.DateTimeField),
    Field(
        "time_of_day",
        "Night from 0:00, morning from 6:00, afternoon from 12:00, evening from 18:00",
        fo.StringField,
    ),
    Field("season", "The meteorological season", fo.StringField),
]
COUNTRY = Field("country", "The country of the GPS position", fo.StringField)
LOCATION = Field("location", "The GPS position", fo.EmbeddedDocumentField, fo.GeoLocation)


class ExifRun(Run):
    """What the files' EXIF data says."""

    def figure(self) -> go.Figure:
        """Count the photos by camera, time and country, with the share that lacks each."""
        return draw_fields(self)

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        _check_target(items, self.options["locations"])
        return _read(items, self.header, report)[0]


def _check(samples: SampleCollection, locations: bool, countries: bool) -> Outputs:
    items = first_items(samples)
    _check_target(items, locations)
    return Outputs("exif", items.target, _fields(countries, locations))


@declared
@checked_by(_check)
def compute_exif(
    samples: SampleCollection,
    *,
    locations: Annotated[bool, Prominent()] = False,
    countries: Annotated[bool, Prominent()] = True,
    hemisphere: Hemisphere = "north",
    key: Key = None,
    progress: Progress = None,
) -> ExifRun:
    """Read each photo's camera, time, time of day, season and country from its EXIF data.

    Args:
        samples: A dataset or view.
        locations: Also write each photo's exact GPS position, for FiftyOne's map. It can show where somebody
            lives, and goes along when the dataset is exported.
        countries: Write the country of each GPS position. It is found offline.
        hemisphere: Decides the season of photos that have no GPS position.
        key: The prefix of the fields. By default exif.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Where a file does not say, its field has no value.
    """
    with new_run(compute_exif, locals()) as draft:
        scoring, exifs = _read(list_items(samples), draft.header, draft.report)
        body = Body(skipped=scoring.skipped, notes=_notes(exifs, hemisphere))
        return draft.save(ExifRun, body, scoring.tables)


def _check_target(items: Items, locations: bool) -> None:
    if locations and items.target.labels:
        raise InputError(
            "locations=True needs whole images, and this view shows patches. "
            "Pass the samples that the patches came from."
        )


def _fields(countries: bool, locations: bool) -> list[Field]:
    return [*FIELDS, *compress([COUNTRY, LOCATION], [countries, locations])]


def _read(items: Items, header: Header, report: Report) -> tuple[Scoring, list[Exif]]:
    read = read_exifs([source.path for source in items.sources], report)
    failed = {index: reason for index, reason in enumerate(read) if isinstance(reason, str)}
    skipped = reasons_by_id(items, failed)
    exifs = [exif for exif in read if isinstance(exif, Exif)]
    columns = {
        f"{header.prefix}_{field.name}": [
            _value(field.name, exif, header.options["hemisphere"]) for exif in exifs
        ]
        for field in _fields(header.options["countries"], header.options["locations"])
    }
    return Scoring([Table.of(items.without(failed), columns)], skipped), exifs


def _value(name: str, exif: Exif, hemisphere: Hemisphere) -> Any:
    camera, time, place = exif
    match name:
        case "found":
            return any(exif)
        case "camera":
            return camera
        case "time" if time:
            return time.replace(tzinfo=UTC)
        case "time_of_day" if time:
            return time_of_day(time)
        case "season" if time:
            return season(time, ("south" if place[1] < 0 else "north") if place else hemisphere)
        case "country" if place:
            return country_at(*place)
        case "location" if place:
            return fo.GeoLocation(point=list(place)).to_dict()
    return None


def _notes(exifs: list[Exif], hemisphere: Hemisphere) -> list[str]:
    if not any(map(any, exifs)):
        return ["No file names a camera, a time or a place. Resizing or sharing a photo often strips those."]
    if assumed := sum(1 for exif in exifs if exif.time and not exif.place):
        return [
            f"The season of {assumed:,} without a GPS position is that of the {hemisphere}ern hemisphere."
        ]
    return []
