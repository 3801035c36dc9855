"""Sample a video's frames into the cache folder."""

import hashlib
import json
import math
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2

from ..core.cache import cache_folder

MAX_FRAMES = 300


@dataclass(frozen=True)
class Frame:
    """An image file that shows a moment of a video."""

    path: Path
    video: Path
    seconds: float


def sample_frames(video: Path) -> list[Frame]:
    """Save a frame a second, or MAX_FRAMES spread over a longer video. An unreadable video gives none."""
    if not video.is_file():
        return []
    status = video.stat()
    identity = f"{video}:{status.st_size}:{status.st_mtime_ns}"
    folder = cache_folder("frames", hashlib.sha256(identity.encode()).hexdigest()[:16])
    index = folder / "frames.json"
    if not index.exists():
        # The index appears last and at once, so an interrupted extraction starts over.
        unfinished = folder / "frames.partial"
        unfinished.write_text(json.dumps(_extract(video, folder)))
        unfinished.replace(index)
    return [Frame(folder / name, video, seconds) for name, seconds in json.loads(index.read_text()).items()]


def _extract(video: Path, folder: Path) -> dict[str, float]:
    capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG)
    rate = max(capture.get(cv2.CAP_PROP_FPS), 1)
    step = max(round(rate), math.ceil(capture.get(cv2.CAP_PROP_FRAME_COUNT) / MAX_FRAMES))
    seconds: dict[str, float] = {}
    # Frames are read in order because seeking lands on the wrong one in many codecs.
    for number in count():
        if len(seconds) == MAX_FRAMES or not capture.grab():
            break
        if number % step == 0 and (image := capture.retrieve()[1]) is not None:
            name = f"{video.stem[:40]}_{number + 1:06}.jpg"
            (folder / name).write_bytes(cv2.imencode(".jpg", image)[1].tobytes())
            seconds[name] = round(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 3)
    capture.release()
    return seconds
