"""All that a folder says about each of its images and videos: split, class, objects, mask and series."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.errors import InputError
from ..core.runtime.progress import Report
from ..core.splits import split_kind
from ..core.words import first_few
from .account import Account
from .annotations import Annotation, Category
from .coordinates import normalise
from .finder import ImageFinder
from .formats.class_lists import ClassLists
from .formats.label_file import Context
from .formats.readers import FORMATS, LabelFiles, read_label_files
from .formats.table_columns import column_key
from .layout import Layout, Meaning
from .masks import Masks, find_masks
from .names import folder_of, name_of
from .scan import Listing
from .series import series_by_name

SEVERAL_SPLITS = "Images that label files put in several splits, of which one was taken"
OUTRANKED = "Label files that are not used, as others label the same images. labels='FORMAT' prefers a format"


class Options(NamedTuple):
    """What the user chose for an import. See `load_folder`."""

    labels: str = "auto"
    include_masks: bool = False


@dataclass(slots=True)
class MediaFile:
    """An image or a video.

    Attributes:
        path: Where it is.
        annotations: What each label file says of it.
        objects: The one of those that gives its objects.
        label: Its class.
        labelled_by: The annotation that gives that class. None if a folder does.
        split: Its split.
        series: The patient or recording that it is from.
        mask: The path of its segmentation mask.
    """

    path: str
    annotations: list[Annotation] = field(default_factory=list)
    objects: Annotation | None = None
    label: str | None = None
    labelled_by: Annotation | None = None
    split: str | None = None
    series: str | None = None
    mask: str | None = None


@dataclass
class Contents:
    """A folder, read.

    Attributes:
        listing: Its files.
        media: Its images and videos, by path.
        masks: Its segmentation masks.
        label_files: What became of its other files.
        layout: What its folders stand for.
        finder: Finds its images and videos by name.
        account: What a user should know of the reading.
    """

    listing: Listing
    media: dict[str, MediaFile]
    masks: Masks
    label_files: LabelFiles
    layout: Layout
    finder: ImageFinder
    account: Account

    def categories(self) -> list[Category]:
        """List the classes of objects, with their ids. Of two lists that give one id, the first keeps it."""
        lists = {
            id(each.objects.categories): each.objects.categories
            for each in self.media.values()
            if each.objects
        }
        by_label: dict[str, Category] = {}
        for category in (category for categories in lists.values() for category in categories):
            by_label.setdefault(category.label, category)
        by_id: dict[int, Category] = {}
        for category in by_label.values():
            by_id.setdefault(category.id, category)
        return list(by_id.values())


def read_folder(listing: Listing, options: Options, report: Report) -> Contents:
    """Read a folder's label files, masks and names, and decide for each image by the nearest evidence."""
    masks = Masks({}, []) if options.include_masks else find_masks(listing)
    mask_paths = masks.paths()
    paths = [*(path for path in listing.images if path not in mask_paths), *listing.videos]
    media = {path: MediaFile(path) for path in paths}
    context = Context(listing, ImageFinder(paths), Account(), ClassLists(paths), options.labels)
    label_files = read_label_files(context, report)
    _check_choice(context)
    videos = set(listing.videos)
    for annotation in label_files.annotations:
        annotation.shapes = None if annotation.image in videos else annotation.shapes
        media[annotation.image].annotations.append(annotation)
    normalise(label_files.annotations, listing, context.account, report)
    _choose_annotations(media.values(), context)

    has_objects = any(each.objects for each in media.values())
    layout = Layout(paths, has_objects=has_objects, has_masks=bool(mask_paths), choice=options.labels)
    by_folder = defaultdict(list)
    for each in media.values():
        by_folder[folder_of(each.path)].append(each)
        each.mask = masks.of_image[each.path][0] if each.path in masks.of_image else None
    classed = _folders_that_give_classes(by_folder, layout, options.labels)
    for folder, its_media in by_folder.items():
        meaning = layout.meanings[folder]
        meaning = meaning._replace(split=meaning.split or context.class_lists.split_of(folder) or None)
        for each in its_media:
            _apply(each, meaning, context, takes_class=folder in classed)
    layout.explain(context.account, classed)
    _add_series_by_name([each for each in media.values() if each.path not in videos], context.account)
    return Contents(listing, media, masks, label_files, layout, context.finder, context.account)


def _check_choice(context: Context) -> None:
    known = [
        "auto",
        "folders",
        "none",
        *(name for name in FORMATS if name != "list"),
        *sorted(context.columns),
    ]
    if column_key(context.choice) not in map(column_key, filter(None, known)):
        raise InputError(
            f"labels={context.choice!r} names no format and no column of a table here. "
            f"Choose one of: {', '.join(filter(None, known))}."
        )


def _choose_annotations(media: Iterable[MediaFile], context: Context) -> None:
    """Where several files label an image, prefer the format that labels most of its folder."""
    annotated = [each for each in media if each.annotations]
    coverage = Counter(
        (folder_of(each.path), format)
        for each in annotated
        for format in {one.format for one in each.annotations if one.shapes is not None or one.label}
    )
    order = list(FORMATS)

    def rank(annotation: Annotation) -> tuple[int, ...]:
        return (
            annotation.format == context.choice,
            coverage[folder_of(annotation.image), annotation.format],
            -order.index(annotation.format),
            # COCO's keypoint, stuff and panoptic files cover the same images as its instance files.
            name_of(annotation.file).startswith("instances"),
            len(annotation.shapes or []),
        )

    used = set()
    for each in annotated:
        each.objects = max(
            (one for one in each.annotations if one.shapes is not None), key=rank, default=None
        )
        each.labelled_by = max((one for one in each.annotations if one.label), key=rank, default=None)
        each.label = each.labelled_by.label if each.labelled_by else None
        used |= {one.file for one in each.annotations if one is each.objects or one is each.labelled_by}
        if each.objects:
            used |= _borrow_keypoints(each.objects, each.annotations)
    offered = (one.file for each in annotated for one in each.annotations if one.shapes or one.label)
    context.account.add(OUTRANKED, *(file for file in dict.fromkeys(offered) if file not in used))


def _borrow_keypoints(objects: Annotation, annotations: list[Annotation]) -> set[str]:
    """COCO keeps the keypoints of its instances in a second file. Give the files that had some."""
    lenders = set()
    for other in annotations:
        if other is not objects and other.format == objects.format:
            posed = {shape.box: shape for shape in other.shapes or [] if shape.box and shape.keypoints}
            for shape in objects.shapes or []:
                if shape.box in posed and not shape.keypoints:
                    shape.keypoints, shape.visibility = (
                        posed[shape.box].keypoints,
                        posed[shape.box].visibility,
                    )
                    lenders.add(other.file)
    return lenders


def _folders_that_give_classes(
    by_folder: dict[str, list[MediaFile]], layout: Layout, choice: str
) -> set[str]:
    """Find the folders that no label file speaks for, so that their names may."""
    if choice == "folders":
        return set(by_folder)
    unlabelled = {
        folder
        for folder, media in by_folder.items()
        if 2 * sum(bool(each.objects or each.label) for each in media) < len(media)
    }
    # Beside labelled images, one more folder holds figures or images to predict on, and is no class.
    classes = {layout.meanings[folder].label for folder in unlabelled} - {None}
    from_files = {each.label for media in by_folder.values() for each in media if each.label}
    are_classes = len(classes) > 1 and not (from_files and classes.isdisjoint(from_files))
    return unlabelled if len(unlabelled) == len(by_folder) or are_classes else set()


def _apply(file: MediaFile, meaning: Meaning, context: Context, *, takes_class: bool) -> None:
    if takes_class and meaning.label and (not file.label or context.choice == "folders"):
        file.label, file.labelled_by = meaning.label, None
    file.split, file.series = meaning.split, meaning.series
    if file.annotations:
        file.series = next((each.series for each in file.annotations if each.series), meaning.series)
        file.split = _listed_split(file, meaning.split, context.account)


def _listed_split(file: MediaFile, of_folder: str | None, account: Account) -> str | None:
    """Give the split that label files put an image in. Where they agree with its folder, that spells it."""
    # A table called "test.csv" may label every image, where a list of that name is there to give the split.
    lists = [each.split for each in file.annotations if each.split and each.format == "list"]
    splits = lists or [each.split for each in file.annotations if each.split]
    # VOC's "trainval" lists the images of two splits.
    splits = [split for split in splits if not split.lower().startswith("trainval")] or splits
    by_kind = {split_kind(split): split for split in splits}
    if len(by_kind) > 1:
        account.add(SEVERAL_SPLITS, file.path)
    # Validation images are often picked from the training images, and stay in their list too.
    kind = next((kind for kind in ("val", "train", "test") if kind in by_kind), None)
    return of_folder if kind in (None, split_kind(of_folder or "")) else by_kind[kind]


def _add_series_by_name(images: list[MediaFile], account: Account) -> None:
    if any(each.series for each in images):
        return
    found = series_by_name({each.path: each.label or _commonest_class(each) for each in images})
    for each in images:
        each.series = found.get(each.path)
    if found:
        account.add_reading(
            f"Took the starts of the files' names, such as {first_few(sorted(set(found.values())), 3)}, for "
            "patients or recordings. If they are neither, delete the field 'series'."
        )


def _commonest_class(image: MediaFile) -> str | None:
    if not image.objects or not image.objects.shapes:
        return None
    return Counter(shape.label for shape in image.objects.shapes).most_common(1)[0][0]
