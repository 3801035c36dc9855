"""The problems in the account of an import, as findings."""

import re
from collections.abc import Iterator

from ..core.words import counted, first_few, verb
from ..runs.findings import Finding
from ..store.inventory import Inventory
from . import audit, coordinates, sync
from .account import Account
from .formats.label_file import BAD_ROWS, ORPHAN_FILES, ORPHAN_ROWS
from .formats.readers import UNKNOWN_IDS
from .manifest import Manifest
from .names import folder_of, place_of, stem_of

NAMED = 5
LOSES_OBJECTS = {BAD_ROWS, coordinates.NO_SIZE, sync.TOO_MANY, sync.LABELS_GONE}
LACKS_IMAGES = {ORPHAN_FILES, ORPHAN_ROWS, audit.ORPHAN_MASKS}
NOT_CHECKED = {sync.GONE, sync.NOW_MASKS}
REPORTED_OTHERWISE = {UNKNOWN_IDS, audit.UNLABELLED}
"""These are looked for in the samples, so that they go once the user has mended them."""

_PLACE = re.compile(r"(.+?\.\w+)(?:$|[:, ])")


def unknown_classes(account: Account) -> set[str]:
    """Give the classes that go by number, as their ids are not in the list of classes."""
    return {name.partition(" ")[0] for name in account.problems.get(UNKNOWN_IDS, [])}


def gone_ids(manifest: Manifest) -> list[str]:
    """List the samples whose files are no longer images of the folder."""
    gone = {path for each in (sync.GONE, sync.NOW_MASKS) for path in manifest.account.problems.get(each, [])}
    return [entry.id for entry in manifest.entries if entry.path in gone]


def diagnose_import(inventory: Inventory, manifest: Manifest) -> Iterator[Finding]:
    """Give a finding for each problem that the latest import of a folder met."""
    unknown = unknown_classes(manifest.account)
    if ids := [id_ for id_, image in inventory.images.items() if image.classes & unknown]:
        used = sorted(unknown & {name for id_ in ids for name in inventory.images[id_].classes}, key=int)
        yield Finding(
            inventory,
            "unknown_class",
            "error",
            summary=f"{counted(len(ids), 'image')} {verb(len(ids), 'have')} objects whose class id is not in "
            f"the list of classes: {first_few(used, NAMED)}.",
            advice="Training stops at them or skips them, so add the classes to the list or correct the ids.",
            ids=ids,
            reason="unknown class id",
        )
    problems = {
        each: names for each, names in manifest.account.problems.items() if each not in REPORTED_OTHERWISE
    }
    by_stem = {_stem(entry.path): entry.id for entry in manifest.entries} if problems else {}
    for problem, names in problems.items():
        files = () if problem in LACKS_IMAGES | NOT_CHECKED else filter(None, map(_PLACE.match, names))
        samples = list(dict.fromkeys(filter(None, (by_stem.get(_stem(file[1])) for file in files))))
        ids = inventory.undecided(samples)
        if samples and not ids:
            continue
        cause, _, remedy = problem.partition(". ")
        yield Finding(
            inventory,
            "import",
            "error" if problem in LOSES_OBJECTS else "warning",
            subject=problem,
            summary=f"{cause}: {f'in {counted(len(ids), "image")}' if ids else f'{len(names):,}'}.",
            advice=f"{remedy}. {_advice(problem)}" if remedy else _advice(problem),
            ids=ids,
            names=names,
            reason="faulty labels",
        )


def _advice(problem: str) -> str:
    if problem in LOSES_OBJECTS:
        return "Training takes what is left out for background, so mend the files and open the folder again."
    if problem in LACKS_IMAGES:
        return "The download may be incomplete, so fetch the images or take out what names them."
    if problem in NOT_CHECKED:
        return "They count as removed here, so dismiss this if you took them out of the folder yourself."
    return "The dataset may not be what its makers meant, so look at the files."


def _stem(path: str) -> tuple[tuple[str, ...], str]:
    """Give what an image's path has in common with that of its own label file."""
    return place_of(folder_of(path)), stem_of(path)
