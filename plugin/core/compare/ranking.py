"""From aspects to a ranked list of tested differences."""

from collections.abc import Iterable

import numpy as np

from ..runtime.progress import Report, silent
from ..runtime.threads import map_in_threads, single_threaded_libraries
from .aspects import Aspect
from .gaps import Gap
from .merging import Difference, merge_related
from .resampling import Resampling, corrected_p_values


@single_threaded_libraries()
def find_differences(
    aspects: Iterable[Aspect], resampling: Resampling, report: Report = silent
) -> list[Difference]:
    """Compare the sides in every aspect that can differ, and return the differences in order of rank."""
    in_b = resampling.in_b
    usable = [aspect for aspect in aspects if aspect.can_differ(in_b)]

    def examine(aspect: Aspect) -> tuple[Gap, np.ndarray | None]:
        statistics = (
            resampling.statistics(*aspect.observations(len(in_b))) if resampling.is_possible else None
        )
        return Gap.of(aspect, in_b), statistics

    gaps, statistics = [], []
    for gap, row in map_in_threads(examine, usable):
        gaps.append(gap)
        statistics.append(row)
        report("Testing", len(gaps) / len(usable))
    is_tested = resampling.is_possible and gaps
    p_values = corrected_p_values(np.array(statistics)).tolist() if is_tested else [None] * len(gaps)
    return merge_related(list(map(Difference, gaps, p_values, strict=True)), in_b)
