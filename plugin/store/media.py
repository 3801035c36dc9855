"""The image files that Eigenlens makes for samples, and which of a sample's files the App shows."""

import shutil
from pathlib import Path

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError
from ..core.runtime.cache import cache_root
from .locking import editing
from .origins import dataset_id


def media_folder(*parts: str) -> Path:
    """Give a folder for files that samples point to. They outlast the cache, as the samples do."""
    root = Path(fo.config.default_dataset_dir).expanduser().resolve() / "__eigenlens__"
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds copies of private images.
        root.joinpath(*parts).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Eigenlens cannot write images to {root} ({error.strerror}). "
            "Free some space there, or set FIFTYONE_DEFAULT_DATASET_DIR to another folder."
        ) from error
    return root.joinpath(*parts)


def preview_folder(samples: SampleCollection) -> Path:
    """Give the folder of a dataset's previews."""
    return media_folder("previews", dataset_id(samples))


def delete_previews(samples: SampleCollection) -> None:
    """Delete a dataset's previews, also from the cache, where version 0.1.0 kept them."""
    for folder in (preview_folder(samples), cache_root() / "previews" / dataset_id(samples)):
        shutil.rmtree(folder, ignore_errors=True)


def show_media_field(samples: SampleCollection, path: str) -> None:
    """Show the files in the field at `path`, or the original where it is empty, until it is deleted."""
    with editing(samples) as dataset:
        config = dataset.app_config
        config.media_fields = list(dict.fromkeys([*config.media_fields, path]))
        config.grid_media_field = config.modal_media_field = path
        config.media_fallback = True
        dataset.save()
