"""FiftyOne's own format, which holds every field, and Eigenlens's runs too."""

import json
import os
from pathlib import Path
from typing import Any

import fiftyone as fo
from fiftyone import ViewField
from fiftyone.core.collections import SampleCollection
from fiftyone.core.odm import export_document, import_document
from fiftyone.core.utils import SetAttributes
from fiftyone.utils.data import FiftyOneDatasetExporter

from ...core.errors import InputError
from ...core.runtime.progress import Report
from ...store import custom_runs, origins, records
from ...store.internals import is_generated, root_dataset, run_document
from ...store.origins import Origin
from ...store.views import every_slice
from ..manifest import load_manifest
from ..names import join
from ..output import Output, check_present, relative_names
from ..scan import Listing

NAME, TITLE = "fiftyone", "FiftyOne"


def is_export(listing: Listing) -> bool:
    """Tell whether a folder has this format."""
    if "metadata.json" not in listing.files or not (
        "samples.json" in listing.files or "samples" in listing.folders
    ):
        return False
    return b'"sample_collection_name"' in (listing.root / "metadata.json").read_bytes()


def read(root: Path, dataset: fo.Dataset, origin: Origin, report: Report) -> None:
    """Fill a dataset that is empty, or that an interrupted import left."""
    dataset.clear()
    dataset.delete_runs()

    def report_bar(bar: Any) -> None:
        # The importer replaces `info`, and an import that is killed must still be found again.
        if origins.own_origin(dataset) is None:
            origins.save_origin(dataset, origin)
        report("Importing", bar.progress or 0.0)

    try:
        with SetAttributes(fo.config, show_progress_bars=False):
            dataset.add_dir(str(root), fo.types.FiftyOneDataset, progress=report_bar)
    except (KeyError, OSError, ValueError) as error:
        dataset.delete()
        raise InputError(
            f"{root} is a FiftyOne export that cannot be read ({error}). Export it again."
        ) from error


def write(kept: SampleCollection, output: Output, report: Report) -> None:
    """Write the samples with their media, and with no absolute path."""
    dataset, origin = root_dataset(kept), origins.origin_of(kept)
    root = origin.folder if origin else None
    if origin and kept.has_field(field := origin.fields.get("video_path", "")):
        kept = kept.set_field(field, ViewField(field).replace(origin.folder + os.sep, ""))
    exporter = _Exporter(kept, output, root)
    # FiftyOne draws bars of its own even when it is given a function to report to.
    with SetAttributes(fo.config, show_progress_bars=False), exporter:
        exporter.export_samples(kept, progress=lambda bar: report("Writing samples", bar.progress or 0.0))

    path = str(output.folder / "metadata.json")
    metadata = import_document(path)
    metadata["info"].pop(origins.INFO_KEY, None)
    if (manifest := load_manifest(dataset)) and manifest.categories:
        categories = [each.to_coco() for each in manifest.categories]
        metadata["info"].setdefault("categories", categories)  # Where FiftyOne's own COCO import keeps them.
    # FiftyOne leaves out the runs of a view, which may name samples outside it. Ours allow for that.
    for key in [] if is_generated(kept) else records.list_keys(dataset):
        name = records.PREFIX + key
        metadata["runs"][name] = run_document(dataset, name)
        output.write(f"runs/{name}.json", _without(root, custom_runs.read(dataset, name) or b""))
    export_document(metadata, path)


def _without(root: str | None, content: bytes) -> bytes:
    """Make the paths in a run relative. Its view may name files, in JSON within JSON within JSON."""
    for _ in range(3 if root else 0):
        root = json.dumps(root)[1:-1]
        content = content.replace(f'"{root}/'.encode(), b'"')
    return content


class _Exporter(FiftyOneDatasetExporter):
    """Hands the media to our `Output`, under names that say nothing of where the source is."""

    def __init__(self, samples: SampleCollection, output: Output, root: str | None) -> None:
        super().__init__(str(output.folder))
        self._samples, self._output, self._root = every_slice(samples), output, root

    def setup(self) -> None:
        super().setup()
        self._redirect(self._media_exporter, "filepath", "data")

    def _get_media_field_exporter(self, field_name: str) -> Any:
        is_new = field_name not in self._media_field_exporters
        exporter = super()._get_media_field_exporter(field_name)
        if is_new:
            key = self._media_fields[field_name]
            self._redirect(exporter, f"{field_name}.{key}" if key else field_name, f"fields/{field_name}")
        return exporter

    def _redirect(self, exporter: Any, field: str, folder: str) -> None:
        names = relative_names(filter(None, self._samples.values(field, unwind=True)), self._root)
        check_present(names)
        # A 3-D scene names files of its own, which FiftyOne finds and copies.
        ours = {path: name for path, name in names.items() if not path.endswith(".fo3d")}
        for path, name in ours.items():
            self._output.copy_image(path, join(folder, name))
        export = exporter.export
        exporter.export = lambda path, outpath=None: (
            (None, ours[path]) if path in ours else export(path, outpath)
        )
