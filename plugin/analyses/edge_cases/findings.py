"""What a run of edge cases shows to be wrong: odd images, doubtful labels, two sources, shared videos."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...core.edge_cases.frames import find_split_frames
from ...core.edge_cases.index import Index
from ...core.edge_cases.kinds import KINDS, LABEL, NAMES
from ...core.edge_cases.model import THRESHOLD
from ...core.edge_cases.sources import find_second_source
from ...core.splits import split_rank
from ...core.words import counted, first_few, verb
from ...runs.findings import Finding
from ...store.ids import spell_ids
from ...store.inventory import Image, Inventory
from ..copies import copy_groups
from .verdicts import index_ids

if TYPE_CHECKING:
    from .run import EdgeCaseRun

NAMED_KINDS = 3
NEARLY_ALL = 0.9
UNEVEN_SPLITS = 0.5
"""If a source's shares of two splits differ by this much, one split says little about the other."""
SMALLEST_SPLIT = 10


def diagnose_oddities(run: EdgeCaseRun, inventory: Inventory) -> Iterator[Finding]:
    """Report the flagged items that are still undecided."""
    kind_of, target = flagged_kinds(run.index), run.header.target
    undecided = inventory.undecided(list(kind_of), target, without=run.changes().edited)
    noun, subject = "object" if target.labels else "image", target.label_field or ""
    if ids := [id_ for id_ in undecided if kind_of[id_] == LABEL]:
        yield Finding(
            inventory,
            "doubtful_label",
            "warning",
            subject=subject,
            summary=f"{counted(len(ids), noun)} {verb(len(ids), 'look')} more like another class.",
            advice="A wrong label teaches a wrong answer, so look at each.",
            ids=ids,
            target=target,
            reason=KINDS["label"],
            tab="review",
        )
    if ids := [id_ for id_ in undecided if kind_of[id_] != LABEL]:
        yield Finding(
            inventory,
            "edge_case",
            "warning",
            subject=subject,
            summary=f"{counted(len(ids), noun)} {verb(len(ids), 'stand')} out from the rest "
            f"({commonest_kinds([kind_of[id_] for id_ in ids])}).",
            advice="Odd may mean junk or merely rare, so look at each.",
            ids=ids,
            target=target,
            reason="edge case",
            tab="review",
        )


def flagged_kinds(index: Index) -> dict[str, int]:
    """Give the position in KINDS of each flagged item by its id, the highest score first."""
    flagged = np.flatnonzero(index.scores > THRESHOLD)
    flagged = flagged[np.argsort(-index.scores[flagged])]
    return dict(zip(spell_ids(index.ids[flagged]), index.kinds[flagged].tolist(), strict=True))


def commonest_kinds(kinds: Sequence[int]) -> str:
    """Count positions in KINDS, in words."""
    titles = KINDS | {"subject": "Unusual subject", "look": "Unusual look"}
    named = [f"{titles[NAMES[kind]].lower()}: {count:,}" for kind, count in Counter(kinds).most_common()]
    return first_few(named, NAMED_KINDS)


def diagnose_sources(run: EdgeCaseRun, inventory: Inventory) -> Iterator[Finding]:
    """Report a dataset whose images are of two kinds that its classes do not account for."""
    index = run.index
    positions = index.find(index_ids(inventory.images))
    if (is_second := find_second_source(index.subjects[positions])) is None:
        return
    # The most ordinary come first, as they show best what each source is.
    sides = (positions[is_second], positions[~is_second])
    ids, other_ids = (spell_ids(index.ids[side[np.argsort(index.scores[side])]]) for side in sides)
    second, first = ([inventory.images[id_] for id_ in each] for each in (ids, other_ids))
    if not inventory.undecided(ids) or (_has_own_classes(first, second) and _has_own_classes(second, first)):
        return
    in_second, in_all = (Counter(each.split for each in images) for images in (second, first + second))
    splits = sorted((split for split in in_all if split and in_all[split] >= SMALLEST_SPLIT), key=split_rank)
    shares = {split: in_second[split] / in_all[split] for split in splits}
    summary = f"The dataset looks like two sources: {len(ids):,} images are unlike the other {len(first):,}"
    is_uneven = np.ptp([*shares.values()] or 0) >= UNEVEN_SPLITS
    if is_uneven:
        summary += f", and make up {', '.join(f'{share:.0%} of {name}' for name, share in shares.items())}"
        advice = "A model is then tested on another task than it learned, so mix them evenly or drop one."
    else:
        advice = "One score hides how a model does on each, so check that both belong here."
    yield Finding(
        inventory,
        "two_sources",
        "error" if is_uneven else "warning",
        summary=f"{summary}.",
        advice=advice,
        ids=ids,
        others=other_ids,
        reason="from another source",
    )


def diagnose_frames(run: EdgeCaseRun, inventory: Inventory) -> Iterator[Finding]:
    """Report frames of one video in several splits, where no field names the video."""
    index = run.index
    if inventory.unit or not index.contents.shape[1]:  # By their looks alone, too many images are alike.
        return
    copied = copy_groups(run.dataset)  # These have a finding of their own.
    in_splits = (id_ for id_, image in inventory.images.items() if image.split and id_ not in copied)
    positions = index.find(index_ids(in_splits))
    ids = spell_ids(index.ids[positions])
    images = [inventory.images[id_] for id_ in ids]
    pairs = find_split_frames(
        [image.filepath for image in images],
        np.array([split_rank(image.split or "") for image in images]),
        [image.classes for image in images],
        index.subjects[positions],
    )
    if len(pairs):
        yield Finding(
            inventory,
            "shared_video",
            "error",
            summary=f"At least {len(pairs):,} held-out images look like frames of a video that an earlier "
            "split has too: the files numbered next to them show the same scene.",
            advice="Test scores then come out too high, so move each video wholly into one split.",
            ids=[ids[position] for position in pairs[:, 0]],
            others=[ids[position] for position in pairs[:, 1]],
        )


def _has_own_classes(images: Sequence[Image], others: Sequence[Image]) -> bool:
    """Tell whether nearly all of some images show a class that the others seldom do."""
    here, there = (Counter(name for each in side for name in each.classes) for side in (images, others))
    own = {name for name, count in here.items() if count >= NEARLY_ALL * (count + there[name])}
    return sum(bool(each.classes & own) for each in images) >= NEARLY_ALL * len(images)
