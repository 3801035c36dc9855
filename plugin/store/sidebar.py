"""A group in the App's sidebar for each run."""

from collections.abc import Sequence

import fiftyone as fo

from .targets import locate


def _group_name(key: str) -> str:
    return f"eigenlens {key}"


def add_group(dataset: fo.Dataset, key: str, paths: Sequence[str]) -> None:
    """Gather a run's fields in a group. Attributes of labels stay under their label field."""
    config = dataset.app_config
    for path in paths:
        if not locate(dataset, path)[0].labels:
            config._add_path_to_sidebar_group(path, _group_name(key), dataset=dataset)
    dataset.save()


def remove_group(dataset: fo.Dataset, key: str) -> None:
    """Remove a run's group once its fields are gone, unless the user has put others in it."""
    config = dataset.app_config
    groups = [group for group in config.sidebar_groups or [] if group.paths or group.name != _group_name(key)]
    if len(groups) < len(config.sidebar_groups or []):
        config.sidebar_groups = None if groups == config.default_sidebar_groups(dataset) else groups
        dataset.save()
