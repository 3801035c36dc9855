"""Finding the images that are copies of each other, and what that means for splits and labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection

from ..core.copies import are_identical, group_copies
from ..core.errors import InputError
from ..core.images import ImageReader, Source
from ..core.splits import SPLIT_ORDER, latest_split, split_kind
from ..core.words import counted, verb
from ..figures.report import TextTable
from ..runs.declaration import Progress, checked_by, declared
from ..runs.drafts import Outputs, new_run
from ..runs.findings import Finding
from ..runs.options import Key
from ..runs.run import Run, readable
from ..runs.saved import shared_run
from ..store import records, scopes
from ..store.fields import Field
from ..store.ids import pack_ids, spell_ids
from ..store.internals import label_path
from ..store.inventory import Inventory
from ..store.items import CLASSIFYING, annotated_fields, first_items, list_items
from ..store.locking import fresh_copy
from ..store.records import Body
from ..store.tags import TAG
from ..store.views import image_slices

TITLES = {
    "leaks": "Leaks: the same picture in two splits",
    "conflicts": "Copies whose labels disagree",
    "copies": "Copies",
}
FIELDS = [
    Field("group", "Its group of copies; 1 is the largest. None if it has no copy", fo.IntField),
    Field("kind", "Identical if another has exactly its pixels, or else edited", fo.StringField),
    Field("is_best", "Whether it is the largest and least compressed of its group", fo.BooleanField),
]


class Member(NamedTuple):
    """An image that has copies, with its split ("train", "val" or "test") and its classes by label field."""

    id: str
    filepath: str
    split: str | None
    classes: dict[str, frozenset[str]]

    def contradicts(self, other: Member) -> bool:
        """A crop may lack some of its original's objects, so each must have a class that the other lacks."""
        return any(
            own - other.classes[field] and other.classes[field] - own for field, own in self.classes.items()
        )


class CopyGroup(NamedTuple):
    """The copies of one picture that are not tagged for removal, the best first."""

    value: int
    members: list[Member]

    @property
    def leaked(self) -> list[Member]:
        """The members that have a copy in a later split."""
        ranks = {member.id: SPLIT_ORDER.index(member.split) for member in self.members if member.split}
        latest = max(ranks.values(), default=0)
        return [member for member in self.members if ranks.get(member.id, latest) < latest]

    @property
    def leak(self) -> tuple[Member, Member] | None:
        """Two members in different splits, the earlier first."""
        leaked = self.leaked
        ids = {member.id for member in leaked}
        held_out = (member for member in self.members if member.split and member.id not in ids)
        return (leaked[0], next(held_out)) if leaked else None

    @property
    def conflict(self) -> tuple[Member, Member] | None:
        """Two members whose labels disagree."""
        labellings = {tuple(member.classes.values()): member for member in reversed(self.members)}
        pairs = combinations(reversed(labellings.values()), 2)
        return next(((one, other) for one, other in pairs if one.contradicts(other)), None)

    def pair(self, topic: str) -> tuple[Member, Member] | None:
        """Give the two members that show one of `TITLES`, if it is true of this group."""
        if topic == "copies":
            return self.members[0], self.members[-1]
        return self.leak if topic == "leaks" else self.conflict


class CopiesRun(Run):
    """Groups of copies. Its views follow the tags and labels as they are now, less what is to be removed."""

    @property
    def groups(self) -> list[CopyGroup]:
        """The pictures that are still there more than once, the most repeated first."""
        group_field = self.field_names[0]
        if self.present_paths != self.header.paths:
            raise InputError(f"A field of the run '{self.key}' has been deleted. Find the copies again.")
        rows = self._rows.match({group_field: {"$gte": 1}, "tags": {"$ne": TAG}})
        labels = {field: label_path(rows, field) for field in annotated_fields(rows, CLASSIFYING)}
        columns = rows.values(["id", "filepath", group_field, "tags", *labels.values()])
        found = defaultdict(list)
        for id_, filepath, group, tags, *names in zip(*columns, strict=True):
            split = split_kind(latest_split(tags or []) or "")
            classes = dict(zip(labels, map(_as_set, names), strict=True))
            if id_ in self._ranks:
                found[group].append(Member(id_, filepath, split, classes))
        return [
            CopyGroup(value, sorted(members, key=self._order))
            for value, members in sorted(found.items())
            if len(members) > 1
        ]

    @property
    def spares(self) -> SampleCollection:
        """All but the best of each group."""
        return self._view(member for group in self.groups for member in group.members[1:])

    @property
    def leaks(self) -> SampleCollection:
        """The groups that are in more than one split."""
        return self._view(member for group in self.groups if group.leak for member in group.members)

    @property
    def leaked(self) -> SampleCollection:
        """The training side of each leak, or the validation side of a leak into the test split."""
        return self._view(member for group in self.groups for member in group.leaked)

    @property
    def conflicts(self) -> SampleCollection:
        """The groups whose labels disagree."""
        return self._view(member for group in self.groups if group.conflict for member in group.members)

    @cached_property
    def group_of(self) -> dict[str, int]:
        """The group that each image with a copy was put in, by id."""
        return dict(zip(self._ranks, self.body.arrays["groups"].tolist(), strict=True))

    def diagnose(self, inventory: Inventory) -> Iterator[Finding]:
        within = (
            CopyGroup(group.value, [each for each in group.members if each.id in inventory.images])
            for group in self.groups
        )
        groups = [group for group in within if len(group.members) > 1]
        if ids := _pairs_first(groups, "leaks"):
            yield Finding(
                inventory,
                "leak",
                "error",
                summary=f"{len(ids):,} images are copies of each other in different splits.",
                advice="A model is then tested on what it has seen, so remove the training side.",
                ids=ids,
                tab="review",
            )
        ids = _pairs_first(groups, "conflicts")
        if inventory.undecided(ids):
            yield Finding(
                inventory,
                "conflicting_labels",
                "warning",
                summary=f"{len(ids):,} images are copies of each other whose labels disagree.",
                advice="One label in each pair is wrong, so correct it or remove that copy.",
                ids=ids,
                tab="review",
            )
        # Of a leak, the best copy may be the one that has to go.
        best_of = {
            spare.id: group.members[0].id for group in groups if not group.leak for spare in group.members[1:]
        }
        if ids := inventory.undecided(list(best_of)):
            yield Finding(
                inventory,
                "copy",
                "warning",
                summary=f"{counted(len(ids), 'image')} {verb(len(ids), 'repeat')} another image.",
                advice="Repeats weigh too much and can leak across splits, so keep the best of each.",
                ids=ids,
                others=[best_of[id_] for id_ in ids],
                reason="spare copy",
                tab="review",
            )

    def groups_by_topic(self) -> dict[str, list[CopyGroup]]:
        """Give the `groups` that each of `TITLES` is true of."""
        groups = self.groups
        return {topic: [group for group in groups if group.pair(topic)] for topic in TITLES}

    def tables(self) -> dict[str, TextTable]:
        rows = [
            [TITLES[topic], f"{len(groups):,}", f"{sum(len(group.members) for group in groups):,}"]
            for topic, groups in self.groups_by_topic().items()
        ]
        return {"": TextTable(["Found", "Pictures", "Images that show them"], rows)}

    def strips(self) -> dict[str, list[str]]:
        return {
            f"{TITLES[topic]}, in pairs": [
                member.id for group in groups for member in group.pair(topic) or ()
            ]
            for topic, groups in self.groups_by_topic().items()
        }

    def _order(self, member: Member) -> tuple[bool, int]:
        """A copy with labels goes before one without, so that removing the spares loses no annotation."""
        return not any(member.classes.values()), self._ranks[member.id]

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {id_: rank for rank, id_ in enumerate(spell_ids(self.body.arrays["best_first"]))}

    @property
    def _rows(self) -> SampleCollection:
        return self.header.target.rows_of(image_slices(self.dataset))

    def _view(self, members: Iterable[Member]) -> SampleCollection:
        ids = [member.id for member in members]
        return self._rows.select(ids).sort_by(self.field_names[0], create_index=False)

    def _telling_name(self) -> None:
        """No value means that an image has no copy, and not that it was passed over."""

    def __str__(self) -> str:
        groups = self.body.arrays["groups"]
        found = f"{len(groups):,} images are copies of {counted(int(groups.max(initial=0)), 'picture')}"
        return f"{super().__str__()}. {found if len(groups) else 'No image has a copy'}."


def _check(samples: SampleCollection) -> Outputs:
    target = first_items(samples).target
    if target.labels:
        raise InputError(
            "Copies are sought among whole images. Pass the samples that these patches came from."
        )
    return Outputs("copy", target, FIELDS)


@declared
@checked_by(_check)
def find_copies(samples: SampleCollection, *, key: Key = None, progress: Progress = None) -> CopiesRun:
    """Group the images that are one picture, also when resized, cropped, turned, recoloured or captioned.

    Args:
        samples: A dataset or view.
        key: The prefix of the fields. By default copy.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run, with the views `leaks`, `conflicts` and `spares`.
    """
    with new_run(find_copies, locals()) as draft:
        items = list_items(samples)
        reader = ImageReader(items.sources)
        copies = group_copies(reader, draft.report)
        items, skipped = readable(items, reader)
        groups = copies.numbers()
        kinds = np.where(are_identical(reader, copies, draft.report), "identical", "edited")
        is_best = copies.best == np.arange(len(items))
        members = copies.best_first[groups[copies.best_first] > 0]
        arrays = {"best_first": pack_ids(items.take(members).ids), "groups": groups[members]}
        body = Body({}, arrays, skipped=skipped, notes=reader.notes, scale=reader.scale)
        columns = [
            np.where(groups > 0, each.astype(object), np.array(None)) for each in (groups, kinds, is_best)
        ]
        return draft.save_columns(CopiesRun, body, items, columns)


def _latest_run(dataset: fo.Dataset) -> CopiesRun | None:
    """Load the latest run of copies, if there is one."""
    headers = [each for each in records.list_headers(fresh_copy(dataset)) if each.analysis == "find_copies"]
    return shared_run(dataset, headers[-1]) if headers else None


def copy_groups(dataset: fo.Dataset) -> dict[str, int]:
    """Give the group of each image that has a copy, counted from 1, if copies have been sought."""
    run = _latest_run(dataset)
    return run.group_of if run else {}


def known_groups(dataset: fo.Dataset, ids: Sequence[str], sources: Sequence[Source]) -> list[int] | None:
    """Give each sample's group, or 0, if a search of the whole dataset has seen its file as it is now."""
    run = _latest_run(dataset)
    if run is None or run.header.target.frames or not scopes.are_same(run.body.view, "[]"):
        return None
    try:
        newest_file = max(Path(source.path).stat().st_ctime for source in sources)
    except OSError:
        return None
    # An id starts with the time at which it was made.
    is_current = newest_file < run.created_at.timestamp() and max(ids) < run.header.model_id
    return [run.group_of.get(id_, 0) for id_ in ids] if is_current else None


def _pairs_first(groups: list[CopyGroup], topic: str) -> list[str]:
    """List the members of the groups that one of `TITLES` is true of, the pairs that show it first."""
    groups = [group for group in groups if group.pair(topic)]
    pairs = (member.id for group in groups for member in group.pair(topic) or ())
    return list(dict.fromkeys([*pairs, *(member.id for group in groups for member in group.members)]))


def _as_set(names: str | list[str | None] | None) -> frozenset[str]:
    return frozenset(filter(None, names if isinstance(names, list) else [names]))
