"""What a user should know about how a dataset's files were read."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Flag, auto

import numpy as np

from ..words import counted
from .files import FileFacts, Range

_CLIPPED_SHARE = 0.25
_SAMPLE_SIDE = 32


class Remark(Flag):
    """What may be worth saying about how one file was read."""

    MULTI_PAGE = auto()
    UNREAD_BANDS = auto()
    CLIPPED = auto()
    DIM = auto()


NO_REMARK = Remark(0)
_WORDING = {
    Remark.CLIPPED: "Much of {files} is brighter than the dataset's intensity scale, and was read as white. "
    "If these come from another source, analyse them apart.",
    Remark.MULTI_PAGE: "Only the first of several pages or frames was used, in {files}.",
    Remark.UNREAD_BANDS: "Only the first three bands, or the first of two, were used in {files}. "
    "To analyse the others, such as infrared, save them as images of their own.",
    Remark.DIM: "The values of {files} fit in 12 bits while others fill 16, so they were read as dark. "
    "If these come from another source, analyse them apart.",
}


def misfit_of(values: np.ndarray, value_range: Range) -> Remark:
    """Tell whether the dataset's scale, rather than its content, may make a deep image look odd."""
    sample = values[:: 1 + len(values) // _SAMPLE_SIDE, :: 1 + values.shape[1] // _SAMPLE_SIDE]
    if (sample > value_range[1]).mean() > _CLIPPED_SHARE:
        return Remark.CLIPPED
    return Remark.DIM if value_range == (0, 65535) and 2048 <= sample.max() < 4096 else NO_REMARK


@dataclass
class Tally:
    """Counts of files, by their bit depth and by the remarks that apply to them."""

    depths: Counter[int] = field(default_factory=Counter)
    remarks: Counter[Remark] = field(default_factory=Counter)

    def count(self, facts: FileFacts, remarks: Remark) -> None:
        self.depths[max(facts.bit_depth, 8)] += 1
        if remarks is not NO_REMARK:
            self.remarks.update(remarks)

    def add(self, other: Tally) -> None:
        self.depths += other.depths
        self.remarks += other.remarks

    def notes(self) -> list[str]:
        notes = [
            text.format(files=counted(self.remarks[remark], "file"))
            for remark, text in _WORDING.items()
            if self.remarks[remark]
        ]
        if len(self.depths) > 1:
            mix = ", ".join(
                f"{counted(count, 'file')} of {bits} bits" for bits, count in sorted(self.depths.items())
            )
            notes.insert(0, f"The dataset has a mix of bit depths ({mix}). All were brought to 8 bits.")
        return notes
