"""Whether a detector has learnt where a class usually lies (Alsallakh et al., Figure 7)."""

from functools import partial
from itertools import islice
from typing import Annotated, Any

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
import pydantic
from fiftyone.core.collections import SampleCollection

from ...core.density import Atlas
from ...core.errors import IncompleteError, InputError, TooFewError
from ...core.images import ImageReader
from ...core.images.boxes import Region
from ...core.model.positions import cells_of, rank_correlation, recall_map, score_map
from ...core.words import counted
from ...figures.density import shrink
from ...figures.model import maps_figure
from ...figures.report import TextTable
from ...runs.declaration import Choices, Progress, Prominent, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.options import Key, Seed
from ...runs.run import Run, reasons_by_id
from ...store.fields import Field
from ...store.ids import pack_ids, spell_ids
from ...store.internals import label_path
from ...store.items import CROPPABLE, Items, fields_of_type, first_items, list_items
from ...store.outcomes import evaluation_keys, find_evaluation, read_errors, read_first
from ...store.records import Body
from ...store.shapes import NO_LABEL, ShapeReader
from ...store.tables import Table
from ...store.targets import Target
from . import adapters

DENSITY_STEPS = 6
"""The density map has this many cells along each side of a cell of the grid."""

SPARE_OBJECTS = 20
MEANINGS = {
    "score": "The detector's score on a blank image",
    "recall": "The share of its class that is found",
}
TITLES = {"score": "Score on a blank image", "recall": "Recall"}
NEVER_SEEN = (
    "The detector saw the object nowhere. Try a smaller grid or a larger size, which enlarge the object."
)


class PositionBiasRun(Run):
    """Maps of how well a detector finds one class, beside the map of where that class lies."""

    @property
    def class_name(self) -> str:
        return self.options["class_name"]

    @property
    def density(self) -> np.ndarray:
        """The number of objects of the class that cover each part of the frame."""
        return self.body.arrays["density"]

    @property
    def maps(self) -> dict[str, np.ndarray]:
        """The "score" of a model and the "recall" of an evaluation, if given. Shape (grid, grid)."""
        return {name: self.body.arrays[name] for name in MEANINGS if name in self.body.arrays}

    @property
    def correlations(self) -> dict[str, float | None]:
        """The rank correlation of each of `maps` with `density`, or None where either is flat."""
        density = shrink(self.density, self.options["grid"])
        return {name: rank_correlation(values, density) for name, values in self.maps.items()}

    def ids_in(self, region: Region) -> list[str]:
        """List the samples or frames that have an object of the class centred in a region."""
        centres = self.body.arrays["centres"]
        inside = ((centres >= region[:2]) & (centres <= region[2:])).all(axis=1)
        return list(dict.fromkeys(spell_ids(self.body.arrays["image_ids"][inside])))

    @property
    def headline(self) -> str:
        count = counted(len(self.body.arrays["centres"]), "object")
        return f"Finding {self.class_name} at each place ({count})"

    def tables(self) -> dict[str, TextTable]:
        rows = [
            [TITLES[name], "none, as a map is flat or nearly empty" if value is None else f"{value:+.2f}"]
            for name, value in self.correlations.items()
        ]
        return {"": TextTable(["Map", "Rank correlation with where it lies"], rows)}

    def figure(self) -> go.Figure:
        """Draw the class's density beside the detector's maps (Figure 7)."""
        titled = {name.capitalize(): values for name, values in self.maps.items()}
        return maps_figure({f"Density of {self.class_name}": self.density} | titled)


def _check(
    samples: SampleCollection,
    model: Any,
    label_field: str,
    class_name: str | None,
    eval_key: str | None,
    classes: adapters.Names,
) -> Outputs:
    target = first_items(samples, label_field).target
    if model is None and eval_key is None:
        raise IncompleteError(
            "Give a detector as model, or an evaluation of its stored predictions as eval_key."
        )
    evaluation = find_evaluation(samples, eval_key) if eval_key else None
    if evaluation and (evaluation.kind, evaluation.truth) != ("detection", label_field):
        raise InputError(
            f"'{eval_key}' did not evaluate detections against '{label_field}'. "
            "Choose another evaluation or label_field."
        )
    class_name = _checked_class(samples.count_values(label_path(samples, label_field)), class_name)
    if model is not None:
        adapters.check_detector(model, classes, class_name)
    names = [name for name, source in zip(MEANINGS, (model, eval_key), strict=True) if source is not None]
    on_objects = [Field(name, f"{MEANINGS[name]}, at this place") for name in names]
    on_images = [
        field._replace(description=f"{field.description}, for the worst placed object")
        for field in on_objects
    ]
    fields = {Target(target.frames): on_images, target: on_objects}
    return Outputs("position", target, fields, resolved={"class_name": class_name})


@declared
@checked_by(_check)
def compute_position_bias(
    samples: SampleCollection,
    model: Annotated[str | fo.Model | Any, Prominent()] = None,
    label_field: Annotated[
        str, Choices(partial(fields_of_type, label_types=CROPPABLE)), Prominent()
    ] = "ground_truth",
    class_name: Annotated[str | None, Prominent()] = None,
    *,
    eval_key: Annotated[str | None, Choices(evaluation_keys), Prominent()] = None,
    grid: Annotated[int, pydantic.Field(ge=2, le=20)] = 5,
    n_objects: Annotated[int, pydantic.Field(ge=1, le=100)] = 3,
    size: Annotated[int, pydantic.Field(ge=32, le=4096)] = 640,
    classes: adapters.Names = None,
    seed: Seed = 0,
    key: Key = None,
    progress: Progress = None,
) -> PositionBiasRun:
    """Map how well a detector finds a class at each place in the frame.

    Args:
        samples: A dataset or view.
        model: A detector from FiftyOne's zoo, to move objects over a blank image. In Python, also a FiftyOne
            model or a torch module.
        label_field: The true objects.
        class_name: The class to map. By default the most frequent.
        eval_key: An evaluation of detections, to map their recall. This needs no model and no image files.
        grid: How many places to try along each side. The moved object fills one cell.
        n_objects: How many objects to move. Each costs one pass of the detector for each cell.
        size: The side of the blank image, in pixels.
        classes: The names of a torch module's labels, in order.
        seed: Chooses the objects.
        key: The prefix of the fields. By default position.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its fields hold each map's value at each object, and on the sample the lowest of them.
    """
    with new_run(compute_position_bias, locals()) as draft:
        items, report = list_items(samples, label_field), draft.report
        class_name = draft.header.options["class_name"]
        reader = ShapeReader(samples, label_field, (grid * DENSITY_STEPS,) * 2)
        atlas = reader.atlas(report=report)
        items, members = _objects_of(class_name, items, reader, atlas)
        centres, maps = atlas.objects.centres[members], {}
        if model is not None:
            crops = _choose_crops(samples, items, atlas.objects.areas[members], n_objects, seed)
            with adapters.open_detector(model, classes, class_name, report) as detect:
                maps["score"] = score_map(detect, crops, grid, size, report)
        if eval_key:
            errors = read_errors(samples, items, find_evaluation(samples, eval_key))
            if not (judged := np.isfinite(errors)).any():
                raise TooFewError(
                    f"'{eval_key}' evaluated none of these objects. Choose another view or class."
                )
            maps["recall"] = recall_map(centres[judged], 1 - errors[judged], grid)
        density = atlas.coverage(atlas.names.index(class_name))
        body = Body(
            arrays=maps | {"density": density, "centres": centres, "image_ids": pack_ids(items.owner_ids)},
            notes=[NEVER_SEEN] if "score" in maps and not maps["score"].any() else [],
        )
        columns = {
            f"{draft.header.prefix}_{name}": values[cells_of(centres, grid)] for name, values in maps.items()
        }
        tables = [_lowest_by_image(items, columns), Table.of(items, columns)]
        return draft.save(PositionBiasRun, body, tables)


def _checked_class(counts: dict[str | None, int], wanted: str | None) -> str:
    ranked = [name or NO_LABEL for name in sorted(counts, key=lambda name: (-counts[name], name or NO_LABEL))]
    if wanted is not None and wanted not in ranked:
        raise TooFewError(
            f"There is no object of the class '{wanted}'. Choose one such as: {', '.join(ranked[:10])}."
        )
    return ranked[0] if wanted is None else wanted


def _objects_of(class_name: str, items: Items, reader: ShapeReader, atlas: Atlas) -> tuple[Items, np.ndarray]:
    """Keep the items of a class that have a shape, and give their positions in the atlas."""
    if class_name not in atlas.names:
        raise TooFewError(f"No object of the class '{class_name}' has a valid shape. Choose another class.")
    members = np.flatnonzero(atlas.members(atlas.names.index(class_name)))
    positions = {pair: index for index, pair in enumerate(zip(items.owner_ids, items.ids, strict=True))}
    return items.take(
        positions[reader.image_ids[atlas.images[index]], reader.label_ids[index]] for index in members
    ), members


def _choose_crops(
    samples: SampleCollection, items: Items, areas: np.ndarray, count: int, seed: int
) -> list[np.ndarray]:
    """Read objects at random, the largest quarter first, as they have the most detail. Crowds come last."""
    crowds = np.array(read_first(samples, items, f"{items.target.label_field}.iscrowd"), bool)
    order = np.lexsort(
        [np.random.default_rng(seed).random(len(items)), areas < np.quantile(areas, 0.75), crowds]
    )
    candidates = items.take(order[: count + SPARE_OBJECTS])
    reader = ImageReader(candidates.sources)
    crops = list(islice(reader.map(lambda picture: picture.pixels.copy()), count))
    reasons_by_id(candidates, reader.skipped)  # Refuses to go on without any.
    return crops


def _lowest_by_image(items: Items, columns: dict[str, np.ndarray]) -> Table:
    numbers = {owner_id: number for number, owner_id in enumerate(dict.fromkeys(items.owner_ids))}
    lowest = {name: np.full(len(numbers), np.nan) for name in columns}
    for name, values in columns.items():
        np.fmin.at(lowest[name], [numbers[owner_id] for owner_id in items.owner_ids], values)
    return Table(Target(items.target.frames), list(numbers), list(numbers), lowest)
