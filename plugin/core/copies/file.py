"""The fingerprints of many images, on disk, as those of photos take 17 kB each."""

import hashlib
import threading
from array import array
from collections.abc import Iterable
from contextlib import AbstractContextManager
from tempfile import TemporaryFile

import numpy as np

from ..runtime.cache import cache_folder, writing_to_cache
from .fingerprints import KEYPOINT, MOST_KEYPOINTS, Fingerprint, Quality, is_blank

_IMAGES_A_READ = 1024


class FingerprintFile(AbstractContextManager["FingerprintFile"]):
    """A temporary file of fingerprints, which any thread may read by position."""

    def __init__(self) -> None:
        with writing_to_cache():
            self._file = TemporaryFile(dir=cache_folder())  # noqa: SIM115 - closed on exit
        self._offsets = array("q", [0])
        self._lock = threading.Lock()

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def add_all(self, records: Iterable[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """Give each one's quality, and the first that has its thumbnail. A blank one has only itself."""
        quality, twin_of = array("q"), array("q")
        first_seen: dict[bytes, int] = {}
        for position, record in enumerate(records):
            each = Fingerprint.from_bytes(record)
            digest = hashlib.sha256(each.thumbnail.data).digest()[:12]
            twin_of.append(position if is_blank(each.thumbnail) else first_seen.setdefault(digest, position))
            quality.extend(each.quality)
            with writing_to_cache():
                self._file.write(record)
            self._offsets.append(self._offsets[-1] + len(record))
        with writing_to_cache():
            self._file.flush()
        return np.array(quality).reshape(-1, len(Quality._fields)), np.array(twin_of, int)

    def keypoints(self, images: np.ndarray) -> np.ndarray:
        """Give a row for each image."""
        rows = np.empty((len(images), MOST_KEYPOINTS), KEYPOINT)
        with self._lock:
            for row, image in zip(rows, images.tolist(), strict=True):
                self._file.seek(self._offsets[image])
                self._file.readinto(row.view(np.uint8).data)
        return rows

    def thumbnail(self, image: int) -> np.ndarray:
        with self._lock:
            self._file.seek(self._offsets[image])
            record = self._file.read(self._offsets[image + 1] - self._offsets[image])
        return Fingerprint.from_bytes(record).thumbnail

    def descriptors(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """List the descriptors of some images, and for each the position of its image among those."""
        codes = np.empty((len(images) * MOST_KEYPOINTS, 2, 2), np.uint64)
        owners, count = np.empty(len(codes), np.int32), 0
        for start in range(0, len(images), _IMAGES_A_READ):
            keypoints = self.keypoints(images[start : start + _IMAGES_A_READ])
            rows, columns = np.nonzero(keypoints["frame"])
            codes[count : count + len(rows)] = keypoints["code"][rows, columns]
            owners[count : count + len(rows)] = start + rows
            count += len(rows)
        return codes[:count], owners[:count]
