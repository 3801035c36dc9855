"""Sample a video's frames into image files."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2

from ..core.runtime.progress import Report
from ..core.runtime.threads import map_in_threads
from ..store.media import media_folder
from .matching import digest_of
from .scan import Listing

MAX_FRAMES = 300


class Frame(NamedTuple):
    """An image file that shows a moment of a video."""

    filepath: str
    seconds: float


def sample_videos(listing: Listing, report: Report) -> dict[str, list[Frame]]:
    """Give the frames of each video of a folder."""
    frames = {}
    sampled = map_in_threads(lambda video: sample_frames(listing.root / video), listing.videos)
    for done, video in enumerate(listing.videos):
        report("Sampling videos", done / len(listing.videos))
        frames[video] = next(sampled)
    return frames


def moments_of(media: Iterable[str], frames: Mapping[str, list[Frame]]) -> dict[str, Sequence[float | None]]:
    """Give the seconds of each video's frames, and None for each image."""
    return {path: [frame.seconds for frame in frames[path]] if path in frames else [None] for path in media}


def sample_frames(video: Path) -> list[Frame]:
    """Save a frame a second, or MAX_FRAMES spread over a longer video. An unreadable video gives none."""
    # Kept under the video's content, so that renaming or touching it changes nothing.
    if not (digest := digest_of(str(video))):
        return []
    folder = media_folder("frames", digest)
    index = folder / "frames.json"
    if not index.exists():
        # The index appears last and at once, so an interrupted extraction starts over.
        unfinished = folder / "frames.partial"
        unfinished.write_text(json.dumps(_extract(video, folder)))
        unfinished.replace(index)
    return [Frame(str(folder / name), seconds) for name, seconds in json.loads(index.read_text()).items()]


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
