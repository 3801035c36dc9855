"""A cue that gives classes away, as a finding."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from ..core.means.shortcuts import DECISIVE_AUC, Shortcut
from ..core.words import first_few, quoted
from ..runs.findings import Finding
from ..store.inventory import Inventory

NAMED = 3
CUES = {
    "border": "The border",
    "thumbnail": "An 8×8 thumbnail",
    "size": "The image size",
    "format": "The file format",
}
REMEDIES = {
    "size": "collect every class in the same way, as resizing them afterwards does not hide it",
    "format": "save every class in one format, and check that they come from the same sources",
}
USUAL_REMEDY = "check that every class comes from the same sources, and test on images from elsewhere"


def shortcut_findings(
    inventory: Inventory, shortcuts: Sequence[Shortcut], may_be_the_subject: bool = False
) -> Iterator[Finding]:
    """Report the strong shortcuts of one cue. It is no error where the cue may be what the classes mean."""
    ids_by_class = {each.group: inventory.ids_by_class.get(each.group, []) for each in shortcuts}
    if not (shortcuts := [each for each in shortcuts if ids_by_class[each.group]]):
        return
    strongest = shortcuts[0]
    in_turns = chain(*zip_longest(*ids_by_class.values()))  # So that the first few show every class.
    ids = list(dict.fromkeys(filter(None, in_turns)))
    classes = first_few(quoted(each.group for each in shortcuts), NAMED)
    yield Finding(
        inventory,
        "shortcut",
        "error" if strongest.auc >= DECISIVE_AUC and not may_be_the_subject else "warning",
        subject=strongest.cue,
        summary=f"{CUES[strongest.cue]} alone nearly gives away the class among {len(ids):,} images: "
        f"{classes} (AUC {strongest.auc:.2f}, where 0.5 is chance).",
        advice="A model can learn that instead of the subject, "
        f"so {REMEDIES.get(strongest.cue, USUAL_REMEDY)}.",
        ids=ids,
        tab="metadata" if strongest.cue in REMEDIES else "means",
    )
