"""What is wrong with a dataset's labels and splits. This reads no image, so it needs no run."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator

from ..core.splits import split_kind, split_rank
from ..core.words import counted, first_few, quoted, verb
from ..figures.report import TextTable
from ..runs.findings import Finding
from ..store.inventory import Inventory

BACKGROUND_SHARE = 0.1
"""Up to this share of a detector's images may lack labels on purpose."""
NAMED = 3
VAGUE_UNIT = re.compile("series|sequence|scene|case|session", re.IGNORECASE)


def diagnose_labels(inventory: Inventory) -> Iterator[Finding]:
    """Find the images without labels, in a dataset that has labels."""
    images = inventory.images
    labelled_splits = {image.split for image in images.values() if image.is_labelled}
    # Competitions publish their test split without labels.
    withheld = {split for split in _splits(inventory) if split_kind(split) == "test"} - labelled_splits
    expected = [id_ for id_, image in images.items() if image.split not in withheld]
    ids = inventory.undecided([id_ for id_ in expected if not images[id_].is_labelled])
    if not (labelled_splits and ids):
        return
    by_split = Counter(images[id_].split for id_ in ids)
    where = ", ".join(
        f"{'all' if count == len(ids) else f'{count:,}'} in {split}"
        for split, count in by_split.most_common()
        if split
    )
    if inventory.has_objects:
        advice = "Training takes them for empty scenes, so label or remove them, or keep them if they are."
    else:
        advice = "Nothing can be learned from them or tested on them, so label or remove them."
    yield Finding(
        inventory,
        "unlabelled",
        "error" if len(ids) > BACKGROUND_SHARE * len(expected) else "warning",
        summary=f"{counted(len(ids), 'image')} {verb(len(ids), 'have')} no labels{where and f' ({where})'}.",
        advice=advice,
        ids=ids,
        reason="no labels",
    )


def diagnose_units(inventory: Inventory) -> Iterator[Finding]:
    """Find the patients, drives or the like that are in several splits."""
    images = {id_: each for id_, each in inventory.images.items() if each.split and each.unit is not None}
    ranks, classes = defaultdict(set), defaultdict(set)
    for image in images.values():
        ranks[image.unit].add(split_rank(image.split or ""))
        classes[image.unit].add(image.classes)
    shared = sorted(str(unit) for unit, its_ranks in ranks.items() if len(its_ranks) > 1)
    # Where the task is to recognise people, each is a class and belongs in every split.
    are_classes = sum(map(len, classes.values())) == len(set().union(*classes.values())) == len(classes) > 1
    if not shared or are_classes:
        return
    ids = [id_ for id_, image in images.items() if len(ranks[image.unit]) > 1]
    splits = sorted({images[id_].split or "" for id_ in ids}, key=split_rank)
    # "IMG" or "indoor" may be a mere category, whereas "0001TP" names one recording.
    is_certain = not VAGUE_UNIT.search(inventory.unit or "") or any(map(str.isdigit, "".join(shared)))
    harm = "Images of one patient or recording are alike, so" if is_certain else "If each is one recording,"
    yield Finding(
        inventory,
        "shared_unit",
        "error" if is_certain else "warning",
        summary=f"{len(ids):,} images belong to a {inventory.unit} that is in more than one of "
        f"{', '.join(splits)}: {first_few(quoted(shared), NAMED)}.",
        advice=f"{harm} test scores come out too high. Move each wholly into one split.",
        ids=sorted(ids, key=lambda id_: images[id_].unit or ""),
        tab="compare",
    )


def diagnose_classes(inventory: Inventory, ignored: Container[str] = ()) -> Iterator[Finding]:
    """Find the classes that a split lacks, apart from some that have been reported otherwise."""
    classes: dict[str, set[str]] = defaultdict(set)
    for image in inventory.images.values():
        if image.split and image.classes:
            classes[image.split].update(name for name in image.classes if name not in ignored)
    training = [split for split in classes if split_kind(split) == "train"]
    if not training:
        return
    learned = set().union(*(classes[split] for split in training))
    held_out = sorted(classes.keys() - training, key=split_rank)

    def ids_of(names: set[str]) -> list[str]:
        return [id_ for id_, image in inventory.images.items() if image.split and image.classes & names]

    if unseen := set().union(*classes.values()) - learned:
        ids = ids_of(unseen)
        yield Finding(
            inventory,
            "missing_class",
            "error",
            subject="train",
            summary=f"{counted(len(ids), 'held-out image')} {verb(len(ids), 'show')} a class that "
            f"{training[0]} lacks: {first_few(quoted(sorted(unseen)), NAMED)}.",
            advice="A model cannot learn it, so add examples to the training split or remove these.",
            ids=ids,
            reason="class that the training split lacks",
        )
    for split in held_out:
        if untested := learned - classes[split]:
            ids = ids_of(untested)
            yield Finding(
                inventory,
                "missing_class",
                "warning",
                subject=split,
                summary=f"{counted(len(ids), 'image')} {verb(len(ids), 'show')} a class that {split} lacks: "
                f"{first_few(quoted(sorted(untested)), NAMED)}.",
                advice=f"Errors on it go unmeasured, so move some examples into {split}.",
                ids=ids,
            )


def count_table(inventory: Inventory, most_classes: int) -> TextTable:
    """Count each split's images, in all and for each of the commonest classes."""
    splits: list[str | None] = [*sorted(_splits(inventory), key=lambda split: (split_rank(split), split))]
    if not splits or not all(image.split for image in inventory.images.values()):
        splits.append(None)
    by_size = sorted(inventory.ids_by_class.items(), key=lambda each: (-len(each[1]), each[0]))
    groups: list[tuple[str, Iterable[str]]] = [("All images", inventory.images), *by_size[:most_classes]]
    if rest := by_size[most_classes:]:
        groups.append((f"{len(rest):,} more", {id_ for _, ids in rest for id_ in ids}))
    rows = []
    for name, ids in groups:
        counts = Counter(inventory.images[id_].split for id_ in ids)
        rows.append([name, *(f"{counts[split]:,}" for split in splits)])
    unsplit = "No split" if len(splits) > 1 else "Images"
    return TextTable(["Class", *(split or unsplit for split in splits)], rows)


def _splits(inventory: Inventory) -> set[str]:
    return {image.split for image in inventory.images.values() if image.split}
