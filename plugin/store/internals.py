"""FiftyOne's private names, for the other layers. Only this package may use them directly."""

from typing import Any

import fiftyone as fo
import fiftyone.operators as foo
from bson import json_util
from fiftyone.core.collections import SampleCollection


def root_dataset(samples: SampleCollection) -> fo.Dataset:
    """Give the dataset that a view is of, also when the view shows its patches or frames."""
    return samples._root_dataset


def backing_dataset(samples: SampleCollection) -> fo.Dataset:
    """Give the dataset that holds a view's rows. For patches or frames, that is a generated copy."""
    return samples._dataset


def is_generated(samples: SampleCollection) -> bool:
    """Tell whether a view shows patches, frames or clips."""
    return samples._is_generated


def base_view(samples: SampleCollection) -> SampleCollection:
    """View all the samples, or all the patches or frames, that a view chooses from."""
    return samples.view()._base_view


def has_stages(samples: SampleCollection) -> bool:
    """Tell whether a view differs from its dataset."""
    return bool(samples.view()._all_stages)


def stages_as_json(samples: SampleCollection) -> list[Any]:
    """Serialise a view as plain JSON, for the App."""
    return list(json_util.loads(json_util.dumps(samples.view()._serialize()), object_hook=dict))


def label_path(samples: SampleCollection, label_field: str) -> str:
    """Give the path of the classes in a label field, such as `objects.detections.label`."""
    return samples._get_label_field_path(label_field, "label")[1]


def estimated_count(dataset: fo.Dataset) -> int:
    """Count a dataset's samples without reading them."""
    return dataset._sample_collection.estimated_document_count()


def run_document(dataset: fo.Dataset, name: str) -> dict[str, Any]:
    """Give a custom run's record as FiftyOne exports it."""
    return dataset._doc.runs[name].to_dict()


def target_view(ctx: foo.ExecutionContext, current_view: SampleCollection, target: str) -> SampleCollection:
    """Resolve an operator's target, such as "BASE_VIEW", from another view than the context's own."""
    ctx._view = current_view
    return ctx._resolve_target_view(target)


def open_session() -> fo.Session | None:
    """Give the session that `fiftyone.launch_app` opened last, unless it was closed."""
    return fo.core.session.session._session
