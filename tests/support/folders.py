"""Folders of images and label files to import and export."""

import io
import json
import warnings
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import eigenlens as el

SIZE = (40, 20)
BOX = [0.25, 0.25, 0.5, 0.5]
YOLO_ROW = "1 0.5 0.5 0.5 0.5\n"
MASK = object()
"""Stands for a picture of one white rectangle, in the format of its file's name."""

_seeds = count()


def picture(name="a.png", size=SIZE):
    """Give the bytes of noise that no other call gives."""
    pixels = np.random.default_rng(next(_seeds)).integers(0, 256, (*size[::-1], 3), np.uint8)
    return _encoded(pixels, name)


def _encoded(pixels, name):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, Image.registered_extensions()[Path(name).suffix.lower()])
    return file.getvalue()


def voc(*labels, size=SIZE, box=(10, 5, 30, 15)):
    edges = "".join(
        f"<{key}>{n}</{key}>" for key, n in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    objects = "".join(f"\n <object><name>{label}</name><bndbox>{edges}</bndbox></object>" for label in labels)
    return (
        f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>{objects}\n</annotation>"
    )


def coco(label, *names, **more):
    """Label the first of some images."""
    return {
        "images": [{"id": n, "file_name": name, "width": 40, "height": 20} for n, name in enumerate(names)],
        "categories": [{"id": 7, "name": label}],
        "annotations": [{"id": 1, "image_id": 0, "category_id": 7, "bbox": [10, 5, 20, 10], **more}],
    }


def write_video(path, seconds):
    """Write 10 frames a second, each as bright as five times its number."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (32, 32))
    for number in range(10 * seconds):
        writer.write(np.full((32, 32, 3), 5 * number, np.uint8))
    writer.release()


def files_in(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()
    }


class Folder:
    """A user's folder, with what its latest import and export had to say."""

    def __init__(self, root):
        self.root, self.dataset, self.out, self.notes = root, None, None, ""
        self._exports = count()

    def add(self, *images, files=None):
        """Write pictures, and `files` of text, bytes, JSON or `MASK`."""
        for name, content in ({name: picture(name) for name in images} | (files or {})).items():
            if content is MASK:
                content = _encoded(np.pad(np.full((10, 20), 255, np.uint8), ((5, 5), (10, 10))), name)
            content = json.dumps(content) if isinstance(content, dict | list) else content
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def load(self, **options):
        self.dataset = self._noting(el.load_folder, self.root, **options)
        return self.dataset

    def export(self, samples=None, **options):
        """Give the files of an export, without its list of removals."""
        self.out = self.root.with_name(f"{self.root.name}-{next(self._exports)}")
        self._noting(el.export_cleaned, self.dataset if samples is None else samples, self.out, **options)
        return {name: content for name, content in files_in(self.out).items() if name != "removed.csv"}

    def reimport(self):
        """Open the latest export."""
        copy = Folder(self.out)
        copy.load()
        return copy

    def files(self):
        return files_in(self.root)

    def view(self, *names):
        return self.dataset.match({"filepath": {"$in": [str(self.root / name) for name in names]}})

    def values(self, field):
        """Give a field's value for each image, by its path in the folder."""
        paths = [Path(path).relative_to(self.root).as_posix() for path in self.dataset.values("filepath")]
        values = self.dataset.values(field) if self.dataset.has_field(field) else [None] * len(paths)
        return dict(zip(paths, values, strict=True))

    def boxes(self):
        """Give the class and box of each object of each image."""
        return {
            path: [(each.label, np.round(each.bounding_box, 4).tolist()) for each in objects or []]
            for path, objects in self.values("ground_truth.detections").items()
        }

    def _noting(self, function, *arguments, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = function(*arguments, **{"progress": False} | options)
        self.notes = "\n".join(str(each.message) for each in caught if each.category is el.ResultWarning)
        return result
