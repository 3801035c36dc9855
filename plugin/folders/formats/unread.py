"""Files that no reader takes: do they look like labels, and of which format?"""

import re

from ...core.images import IMAGE_SUFFIXES
from ..names import LABEL_WORDS, has_word, name_of, split_in, stem_of
from .label_file import LabelFile

TEXT_SUFFIXES = {".csv", ".json", ".jsonl", ".list", ".lst", ".ndjson", ".tsv", ".txt", ".xml"}
BY_SUFFIX = {
    **dict.fromkeys([".xls", ".xlsx", ".ods"], "a workbook; save it as CSV"),
    **dict.fromkeys([".parquet", ".arrow"], "a binary table; save it as CSV"),
    **dict.fromkeys([".tfrecord", ".tfrecords", ".record"], "TFRecord"),
    **{".mat": "MATLAB", ".geojson": "GeoJSON", ".odgt": "ODGT", ".pts": "landmarks", ".roi": "ImageJ"},
}
DATA_SUFFIXES = {".npy", ".npz", ".h5", ".hdf5", ".pkl", ".pickle", ".dat", ".ann", ".cat"}
BY_CONTENT = {
    r'"region_attributes"|"_via_': "VGG Image Annotator",
    r'"from_name"|"original_width"': "Label Studio",
    r'"coordinates"\s*:\s*\{': "Create ML",
    r'"classTitle"': "Supervisely",
    r'"box2d"': "BDD100K",
    r'"imgHeight"': "Cityscapes polygons",
    r"<track\b": "CVAT for video",
    r"\A[A-Za-z_]+( +-?[\d.]+){14}": "KITTI",
    r"(?m)^(-?[\d.]+ +){8}[A-Za-z]": "DOTA",
    r"\A(-?[\d.]+,){7}": "MOT or VisDrone",
}
HEAD = 1 << 16

_IMAGE_NAME = re.compile(
    rf"""[^\s"'<>,;/\\]+(?:{"|".join(map(re.escape, IMAGE_SUFFIXES))})\b""", re.IGNORECASE
)
_DOCUMENT = re.compile(
    r"readme|licen[cs]e|copying|copyright|notice|citation|changelog|requirements", re.IGNORECASE
)


def is_document(path: str) -> bool:
    """Tell a README or a licence, which may name images but must stay whole."""
    return bool(_DOCUMENT.match(name_of(path)))


def looks_like_labels(file: LabelFile) -> bool:
    """Judge by its name, its folder, the image of the same name, or the images that it names."""
    if file.suffix in (".csv", ".tsv", ".jsonl") or file.suffix in BY_SUFFIX:
        return True
    if file.suffix not in TEXT_SUFFIXES | DATA_SUFFIXES:
        return False
    finder = file.context.finder
    is_named = has_word(file.path.removesuffix(file.suffix), LABEL_WORDS | {"metadata"}) or split_in(
        stem_of(file.path)
    )
    if is_named or finder.beside(file.path):
        return True
    return file.suffix in TEXT_SUFFIXES and any(map(finder.knows, image_names_in(file.text[:HEAD])))


def cause(file: LabelFile) -> str:
    """Give the heading under which the account lists such a file."""
    known = BY_SUFFIX.get(file.suffix)
    if file.suffix in TEXT_SUFFIXES:
        known = next(
            (name for pattern, name in BY_CONTENT.items() if re.search(pattern, file.text[:HEAD])), None
        )
    if not known and file.suffix in (".csv", ".tsv", ".jsonl", ".ndjson"):
        return "Tables that are not used, as no column names images that are here"
    return f"Files in a format that Eigenlens does not read{f' ({known})' if known else ''}"


def image_names_in(text: str) -> list[str]:
    """List what looks like the name of an image file."""
    return [
        match[0] for word in re.findall(r"""[^\s"'<>,;/\\]+""", text) if (match := _IMAGE_NAME.match(word))
    ]
