"""Every class's map, and the questions that can be asked of it without reading a label again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import TooFewError
from ..images.boxes import Region
from ..runtime.threads import map_in_threads, single_threaded_libraries
from .footprints import Footprints, snap
from .layers import Layers, LayerStack
from .objects import Objects
from .rarity import rarity


class Shape(NamedTuple):
    """One object, or one class of a semantic mask.

    Attributes:
        name: Its class.
        rectangles: What it covers: left, top, right and bottom as shares of the frame, shape (count, 4).
        image: The number of its image.
        groups: The numbers of the groups that it is in.
    """

    name: str
    rectangles: np.ndarray
    image: int
    groups: tuple[int, ...] = ()


@dataclass(frozen=True)
class Atlas:
    """The shapes of one label field. Classes and groups go by number.

    An object may be in several groups or none, so there is a layer for each class and each set of groups
    that occurs, and a map is a sum of layers.

    Attributes:
        names: Of the classes, sorted.
        layers: What the objects cover.
        layer_classes: The class of each layer.
        layer_groups: Pairs of a layer and a group that it is in, shape (pairs, 2).
        object_layers: The layer of each object.
        images: The image of each object.
        objects: Their areas and places.
        footprints: The cells that they touch.
        only_boxes: Whether every object fills its bounds.
    """

    names: list[str]
    layers: Layers
    layer_classes: np.ndarray
    layer_groups: np.ndarray
    object_layers: np.ndarray
    images: np.ndarray
    objects: Objects
    footprints: Footprints
    only_boxes: bool

    @classmethod
    def of(cls, batches: Iterable[Sequence[Shape]], size: tuple[int, int]) -> Atlas:
        """Map shapes at a height and width, holding only a few batches of them at a time."""
        stack, numbers = LayerStack(size), dict[tuple[str, tuple[int, ...]], int]()
        object_layers, images, measures, only_boxes = [], [], [], True
        for shapes, measured in map_in_threads(lambda batch: (batch, _measure(batch)), filter(None, batches)):
            parts = defaultdict(list)
            for name, rectangles, image, groups in shapes:
                layer = numbers.setdefault((name, groups), len(numbers))
                parts[layer].append(rectangles)
                object_layers.append(layer)
                images.append(image)
                only_boxes = only_boxes and len(rectangles) == 1
            stack.add({layer: np.concatenate(part, dtype=np.float32) for layer, part in parts.items()})
            measures.append(measured)
        if not numbers:
            raise TooFewError("There are no shapes to map.")
        classes = {name: number for number, name in enumerate(sorted({name for name, _ in numbers}))}
        memberships = [(layer, group) for (_, groups), layer in numbers.items() for group in groups]
        return cls(
            list(classes),
            stack.finish(len(numbers)),
            np.array([classes[name] for name, _ in numbers], np.int32),
            np.array(memberships, np.int32).reshape(-1, 2),
            np.array(object_layers, np.int32),
            np.array(images, np.int32),
            Objects.join([objects for objects, _ in measures]),
            Footprints.join([footprints for _, footprints in measures]),
            only_boxes,
        )

    @cached_property
    def classes(self) -> np.ndarray:
        """The class of each object."""
        return self.layer_classes[self.object_layers]

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of objects of each class."""
        return np.bincount(self.classes)

    @cached_property
    def rarities(self) -> np.ndarray:
        """How unusual each object's place is for its class, in bits."""
        scores = np.empty(len(self.classes))
        with single_threaded_libraries():
            for members in np.split(self.classes.argsort(kind="stable"), self.counts.cumsum()[:-1]):
                scores[members] = rarity(self.objects.centres[members], self.objects.variances[members])
        return scores

    @cached_property
    def concentrations(self) -> np.ndarray:
        """For each class, how many times denser than an even spread it is where a typical object lies."""
        return 2 ** (-np.bincount(self.classes, self.rarities) / self.counts)

    def coverage(self, class_: int, group: int | None = None) -> np.ndarray:
        """Count the objects that cover each cell, where half a cell counts a half. Shape (height, width)."""
        return self.layers.sum(np.flatnonzero(self._layers_of(class_, group)))

    def members(self, class_: int, group: int | None = None) -> np.ndarray:
        """Tell for each object whether it is of a class, and in a group."""
        return self._layers_of(class_, group)[self.object_layers]

    def searchable(self, region: Region) -> Region:
        """Give the least region around this one that `touching` answers exactly."""
        return region if self.only_boxes else snap(region)

    def touching(self, region: Region) -> np.ndarray:
        """Tell for each object whether it covers part of a region."""
        if not self.only_boxes:
            return self.footprints.touching(region)
        bounds, edges = self.objects.bounds, np.array(region, np.float32)
        return np.all((bounds[:, :2] < edges[2:]) & (bounds[:, 2:] > edges[:2]), axis=1)

    def with_class(self, class_: int) -> np.ndarray:
        """Tell for each object whether it is of another class, in an image that has this one."""
        members = self.members(class_)
        return ~members & np.isin(self.images, self.images[members])

    def beside_class(self, class_: int) -> np.ndarray:
        """Tell for each object whether it is of another class, and overlaps or borders one of this."""
        return self.footprints.beside(self.members(class_), self.images)

    def count_images(self, chosen: np.ndarray) -> np.ndarray:
        """Count, for each class, the images that have one of the chosen objects of it."""
        pairs = np.unique(self.images[chosen].astype(np.int64) * len(self.names) + self.classes[chosen])
        return np.bincount(pairs % len(self.names), minlength=len(self.names))

    def count_by_group(self, class_: int, n_groups: int) -> np.ndarray:
        """Count the objects of a class in each group."""
        layers, groups = self.layer_groups.T
        by_layer = np.bincount(self.object_layers) * (self.layer_classes == class_)
        return np.bincount(groups, by_layer[layers], n_groups).astype(int)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give everything but the names."""
        return {name: np.asarray(value) for name, value in _flatten(self) if name != "names"}

    @classmethod
    def from_arrays(cls, names: list[str], arrays: Mapping[str, np.ndarray]) -> Atlas:
        stored: dict[str, Any] = {field.name: arrays.get(field.name) for field in fields(cls)}
        for name, kind in _PARTS.items():
            stored[name] = kind(*(arrays[f"{name}_{field.name}"] for field in fields(kind)))
        stored.update(names=names, only_boxes=bool(arrays["only_boxes"]))
        return cls(**stored)

    def _layers_of(self, class_: int, group: int | None) -> np.ndarray:
        chosen = self.layer_classes == class_
        if group is None:
            return chosen
        layers, groups = self.layer_groups.T
        return chosen & np.isin(np.arange(len(chosen)), layers[groups == group])


_PARTS: dict[str, type] = {"layers": Layers, "objects": Objects, "footprints": Footprints}


def _flatten(atlas: Atlas) -> Iterator[tuple[str, object]]:
    for field in fields(atlas):
        value = getattr(atlas, field.name)
        if field.name in _PARTS:
            yield from ((f"{field.name}_{name}", array) for name, array in vars(value).items())
        else:
            yield field.name, value


def _measure(shapes: Sequence[Shape]) -> tuple[Objects, Footprints]:
    rectangles = np.concatenate([shape.rectangles for shape in shapes], dtype=np.float32)
    counts = np.array([len(shape.rectangles) for shape in shapes])
    return Objects.of(rectangles, counts), Footprints.of(rectangles, counts)
