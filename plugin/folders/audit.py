"""Complete the account of an import with its counts, and with the faults that show only in the whole."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from ..core.words import counted
from .contents import Contents, MediaFile
from .formats import class_folders
from .formats.readers import FORMATS

UNLABELLED = "Images without labels"
NAMESAKES = "Classes that have the name of another, so they go by their id too"
ORPHAN_MASKS = "Masks without an image"
REPEATED = "Label files that give one box twice"
EMPTY = "Label files with a box of no area"
BAD_VIDEOS = "Videos that cannot be read"
BAD_FOLDERS = "Folders that cannot be read"
MISNAMED = "Files that are left out, as the database takes only UTF-8 names. Rename them"


def audit(contents: Contents, frame_counts: Mapping[str, int]) -> None:
    """Add to the account of a folder. A video counts as many images as it gave frames."""
    account, listing, media = contents.account, contents.listing, contents.media.values()
    _count(contents, frame_counts)
    if masks := contents.masks.paths():
        account.add_reading(
            f"Took {counted(len(masks), 'file')} for masks of other images, such as {min(masks)}. "
            "include_masks=True opens them as images."
        )
    if account.sources:
        unlabelled = (each.path for each in media if not (each.objects or each.label or each.mask))
        account.add(UNLABELLED, *unlabelled)
    used = {name for counts in account.classes.values() for name in counts}
    account.add(
        NAMESAKES, *(each.label for each in contents.categories() if each.label in used - {each.name})
    )
    account.add(ORPHAN_MASKS, *contents.masks.orphans)
    for objects in filter(None, (each.objects for each in media)):
        boxes = [(shape.label, shape.box) for shape in objects.shapes or [] if shape.box]
        if len(set(boxes)) < len(boxes):
            account.add(REPEATED, objects.place)
        if any(min(box[2:]) <= 0 for _, box in boxes):
            account.add(EMPTY, objects.place)
    account.add(BAD_VIDEOS, *(video for video, count in frame_counts.items() if not count))
    account.add(BAD_FOLDERS, *(f"{folder} ({cause})" for folder, cause in listing.unreadable.items()))
    account.add(MISNAMED, *map(ascii, listing.misnamed))


def _count(contents: Contents, frame_counts: Mapping[str, int]) -> None:
    images: Counter[str] = Counter()
    sources: Counter[str] = Counter()
    classes: dict[str, Counter[str]] = defaultdict(Counter)
    for each in contents.media.values():
        split, count = each.split or "", frame_counts.get(each.path, 1)
        images[split] += count
        for source in _sources(each):
            sources[source] += count
        if each.objects:
            classes[split].update(shape.label for shape in each.objects.shapes or [])
        elif each.label:
            classes[split][each.label] += count
    account = contents.account
    account.images, account.sources = dict(+images), dict(+sources)
    account.classes = {split: dict(+counts) for split, counts in classes.items()}


def _sources(file: MediaFile) -> set[str]:
    sources = {FORMATS[each.format].TITLE for each in (file.objects, file.labelled_by) if each}
    if file.label and not file.labelled_by:
        sources.add(class_folders.TITLE)
    if file.mask:
        sources.add("masks")
    return sources
