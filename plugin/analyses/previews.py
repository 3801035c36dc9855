"""Previews for the App's grid, of files that a browser cannot show."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fiftyone import StringField
from fiftyone.core.collections import SampleCollection
from PIL import Image

from ..core.errors import InputError
from ..core.images import ImageReader, IntensityScale, Picture, browser_can_show, is_image, shrink_to_fit
from ..core.runtime.cache import cache_root
from ..core.runtime.cluster import on_cluster
from ..core.runtime.progress import Report
from ..runs.declaration import Progress, checked_by, declared, reporting
from ..runs.run import Run, Scoring, reasons_by_id
from ..runs.saved import list_runs, load_run
from ..store.fields import Field
from ..store.internals import root_dataset
from ..store.items import Items, first_items, list_items
from ..store.media import preview_folder, show_media_field
from ..store.records import Body, Header
from ..store.runs import check_can_save
from ..store.tables import Table
from ..store.targets import Target
from ..store.views import image_slices

FIELD = Field("eigenlens_preview", "A copy of the image that a browser can show", StringField)
KEY = "previews"
LONGEST_SIDE = 1024


class PreviewRun(Run):
    """The previews that the grid shows. Deleting the run returns the grid to the original files."""

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        return _write_previews(samples, items, self.scale, report)


def needs_previews(paths: Iterable[str]) -> bool:
    """Tell whether a browser would fail to show any of some images. No preview helps a missing file."""
    return any(not browser_can_show(path) and is_image(path) for path in paths)


def restore_previews(samples: SampleCollection, report: Report) -> None:
    """Write again the previews that are gone, and those that version 0.1.0 kept in the cache."""
    dataset = root_dataset(samples)
    if KEY not in list_runs(dataset) or not dataset.has_field(FIELD.name):
        return
    images, cache = image_slices(dataset), cache_root()
    ids, paths = images.exists(FIELD.name).values(["id", FIELD.name])
    lost = [
        id_
        for id_, path in zip(ids, map(Path, paths), strict=True)
        if cache / "previews" in path.parents or not path.exists()
    ]
    if lost:
        with suppress(InputError):  # Their images may be gone too.
            load_run(dataset, KEY).apply(images.select(lost), report)


def _check(samples: SampleCollection) -> None:
    if first_items(samples).target != Target():
        raise InputError("Previews are made for whole samples. Pass the dataset, not its patches or frames.")


@declared
@checked_by(_check)
def make_previews(samples: SampleCollection, *, progress: Progress = None) -> PreviewRun:
    """Show TIFF, DICOM, deep PNG and other files that a browser cannot, through previews.

    Args:
        samples: A dataset or view of whole images.
        progress: Whether to show a progress bar, or a function to report to.
    """
    _check(samples)
    header, schema = Header(KEY, "make_previews", {}, Target(), prefix=KEY), {Target(): [FIELD]}
    check_can_save(samples, header, schema)
    with reporting(progress) as report:
        tables, skipped, scale, _ = _write_previews(samples, list_items(samples), None, report)
        run = PreviewRun.save(samples, header, Body(skipped=skipped, scale=scale), schema, tables, report)
    show_media_field(samples, FIELD.name)
    return run


def _write_previews(
    samples: SampleCollection, items: Items, scale: IntensityScale | None, report: Report
) -> Scoring:
    folder = preview_folder(samples)
    paths: list[str | None] = [None] * len(items)  # The App shows the original where there is none.
    report("Checking formats", 0.0)
    hidden = [index for index, source in enumerate(items.sources) if not browser_can_show(source.path)]
    converted = items.take(hidden)

    def write(picture: Picture) -> Path:
        pixels = shrink_to_fit(picture, LONGEST_SIDE)
        path = folder / f"{converted.ids[picture.position]}.png"
        Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(path, compress_level=1)
        return path

    reader = ImageReader(converted.sources, scale)
    with on_cluster(None):  # The files belong on this machine.
        written = list(reader.map(write, min_size=(LONGEST_SIDE, LONGEST_SIDE), report=report))
    for position, path in zip(reader.kept, written, strict=True):
        paths[hidden[position]] = str(path)
    skipped = reasons_by_id(items, {hidden[position]: reason for position, reason in reader.skipped.items()})
    return Scoring([Table.of(items, {FIELD.name: paths})], skipped, reader.scale)
