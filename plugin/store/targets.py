"""Where a score lives: on a sample, on a video frame, or on a label of either."""

from dataclasses import dataclass

import fiftyone as fo
from fiftyone.core.collections import SampleCollection
from fiftyone.core.patches import PatchesView
from fiftyone.core.video import FramesView
from pymongo.collection import Collection

FRAMES = "frames."


@dataclass(frozen=True)
class Target:
    """The documents that hold a run's scores.

    Attributes:
        frames: Whether they are video frames, or the labels of video frames.
        labels: The path to the labels within a sample or frame: `ground_truth.detections` for a list of
            them, `ground_truth` for a single one, and None for the sample or frame itself.
        is_list: Whether `labels` names a list.
    """

    frames: bool = False
    labels: str | None = None
    is_list: bool = False

    @classmethod
    def of(cls, samples: SampleCollection, label_field: str | None = None) -> Target:
        """Find where the rows of `samples`, or their labels in `label_field`, are kept in the dataset."""
        if isinstance(samples, PatchesView):
            return cls.of(samples._source_collection, samples.patches_field)
        frames = isinstance(samples, FramesView)
        if label_field is None:
            return cls(frames)
        return cls(frames, *samples._get_label_field_root(label_field))

    @property
    def label_field(self) -> str | None:
        """The field that holds the labels, such as `ground_truth`."""
        return self.labels.rpartition(".")[0] if self.labels and self.is_list else self.labels

    def stored_path(self, name: str) -> str:
        """Give the path of the field `name` within a sample or frame."""
        return f"{self.labels}.{name}" if self.labels else name

    def path(self, name: str) -> str:
        """Give the path of the field `name` in the dataset."""
        return self.in_dataset(self.stored_path(name))

    def in_dataset(self, stored_path: str) -> str:
        """Turn a path within a sample or frame into one in the dataset."""
        return FRAMES + stored_path if self.frames else stored_path

    def collection(self, dataset: fo.Dataset) -> Collection:
        return dataset._frame_collection if self.frames else dataset._sample_collection

    def copied_in(self, samples: SampleCollection) -> Target | None:
        """Find these documents in a patches or frames view, which works on a copy of them."""
        if isinstance(samples, PatchesView) and self == Target.of(samples):
            return Target(labels=samples.patches_field)
        if isinstance(samples, FramesView) and self.frames:
            return Target(labels=self.labels, is_list=self.is_list)
        return None

    def rows_of(self, samples: SampleCollection) -> SampleCollection:
        """View `samples` with one row for each of these documents, so that they can be sorted."""
        if Target.of(samples) == self:
            return samples
        if isinstance(samples, PatchesView):
            return self.rows_of(samples._source_collection)
        if isinstance(samples, FramesView) and not self.frames:
            return self.rows_of(samples._source_collection)
        if self.frames and not isinstance(samples, FramesView):
            samples = samples.to_frames()
        return samples.to_patches(self.label_field) if self.labels else samples

    def rows_with(self, samples: SampleCollection, ids: list[str]) -> fo.DatasetView:
        """View the rows with some ids, in their order. No patch is made of any other label."""
        if self.label_field and not samples._is_generated:
            samples = samples.select_labels(ids=ids, fields=self.in_dataset(self.label_field))
        return self.rows_of(samples).select(ids, ordered=True)

    def row_path(self, name: str) -> str:
        """Give the path of the field `name` in the view that `rows_of` returns."""
        return f"{self.label_field}.{name}" if self.labels else name


def locate(dataset: fo.Dataset, path: str) -> tuple[Target, str]:
    """Split a field's path in the dataset into its target and its name there."""
    stored_path, frames = dataset._handle_frame_field(path)
    parent, _, name = stored_path.rpartition(".")
    holder = dataset.get_field(Target(frames).in_dataset(parent)) if parent else None
    is_list = isinstance(holder, fo.ListField)
    document_type = getattr(holder.field if holder and is_list else holder, "document_type", object)
    if issubclass(document_type, fo.Label):
        return Target(frames, parent, is_list), name
    return Target(frames), stored_path
