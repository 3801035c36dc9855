"""What a user should know about how a dataset's files were read."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ..words import counted
from .files import FileFacts, Range, Raster

_CLIPPED_SHARE = 0.25
_SAMPLE_SIDE = 32

_MULTI_PAGE = "Only the first of several pages or frames was used, in {files}."
_UNREAD_BANDS = (
    "Only the first three bands, or the first of two, were used in {files}. "
    "To analyse the others, such as infrared, save them as images of their own."
)
_CLIPPED = (
    "Much of {files} is brighter than the dataset's intensity scale, and was read as white. "
    "If these come from another source, analyse them apart."
)
_DIM = (
    "The values of {files} fit in 12 bits while others fill 16, so they were read as dark. "
    "If these come from another source, analyse them apart."
)


@dataclass
class Tally:
    """Counts of files, by their bit depth and by the notes that apply to them."""

    depths: Counter[int] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)

    def count_file(self, facts: FileFacts, raster: Raster) -> None:
        self.depths[max(facts.bit_depth, 8)] += 1
        if facts.multi_page:
            self.remarks[_MULTI_PAGE] += 1
        if raster.has_unread_bands:
            self.remarks[_UNREAD_BANDS] += 1

    def count_misfit(self, values: np.ndarray, value_range: Range) -> None:
        """Count a deep image if the dataset's scale, rather than its content, may make it look odd."""
        sample = values[:: 1 + len(values) // _SAMPLE_SIDE, :: 1 + values.shape[1] // _SAMPLE_SIDE]
        if (sample > value_range[1]).mean() > _CLIPPED_SHARE:
            self.remarks[_CLIPPED] += 1
        elif value_range == (0, 65535) and 2048 <= sample.max() < 4096:
            self.remarks[_DIM] += 1

    def add(self, other: "Tally") -> None:
        self.depths += other.depths
        self.remarks += other.remarks

    def notes(self) -> list[str]:
        notes = [
            remark.format(files=counted(count, "file")) for remark, count in sorted(self.remarks.items())
        ]
        if len(self.depths) > 1:
            mix = ", ".join(
                f"{counted(count, 'file')} of {bits} bits" for bits, count in sorted(self.depths.items())
            )
            notes.insert(0, f"The dataset has a mix of bit depths ({mix}). All were brought to 8 bits.")
        return notes
