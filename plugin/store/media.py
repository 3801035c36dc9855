"""Which of a sample's files the App shows."""

from fiftyone.core.collections import SampleCollection

from .locking import editing


def show_media_field(samples: SampleCollection, path: str) -> None:
    """Show the files in the field at `path`, or the original where it is empty, until it is deleted."""
    with editing(samples) as dataset:
        config = dataset.app_config
        config.media_fields = list(dict.fromkeys([*config.media_fields, path]))
        config.grid_media_field = config.modal_media_field = path
        config.media_fallback = True
        dataset.save()
