"""What is said of each group, and holding its members to that."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from .model import THRESHOLD, Pictures, Verdicts
from .reasons import Norms
from .search import SMALLEST

CHECKED_MEMBERS = 100
ONE_UNIT = 0.8
"""A group is said to be one unit when this share of it comes from that unit."""


class Description(TypedDict):
    """What a run stores of a group. If it has a unit, the first sentence of its reason names that."""

    reason: str
    unit: str | None


class Evidence(NamedTuple):
    """What reasons are checked against, for each of some images.

    Attributes:
        traits: Shape (n, len(TRAITS)).
        classes: The class within which each is judged, or -1.
        units: The name of each one's patient, drive or the like, or None.
    """

    traits: np.ndarray
    classes: np.ndarray
    units: np.ndarray


def describe_group(
    norms: Norms, evidence: Evidence, found: np.ndarray, unit_field: str | None
) -> Description:
    """Say how the images at the positions `found` differ, and name their unit if nearly all have one."""
    traits, classes = evidence.traits[found], evidence.classes[found]
    reason = norms.explain(traits, classes)
    units = evidence.units[found][norms.holds(reason, traits, classes)]
    [(unit, count)] = Counter(units).most_common(1)
    if unit is None or count < ONE_UNIT * len(units):
        return {"reason": reason, "unit": None}
    share = "All" if count == len(units) else "Mostly"
    return {"reason": f"{share} from {unit_field} {unit}. {reason}", "unit": unit}


def without_unit(group: Description) -> Description:
    """Keep only what a group's reason says of how its images look."""
    # The name of a unit may hold a full stop, but the measurements that follow it end no sentence.
    return {"reason": group["reason"].rpartition(". ")[2], "unit": None}


def confirm_members(
    verdicts: Verdicts, groups: Sequence[Description], norms: Norms, evidence: Evidence
) -> Verdicts:
    """Make a single oddity of each image of which its group's reason is not true. No score changes."""
    confirmed = verdicts.groups.copy()
    for number, group in enumerate(groups):
        members = np.flatnonzero(confirmed == number)
        holds = norms.holds(
            without_unit(group)["reason"], evidence.traits[members], evidence.classes[members]
        )
        confirmed[members[~holds]] = -1
    return verdicts._replace(groups=confirmed)


def are_varied(verdicts: Verdicts, group_count: int, pictures: Pictures) -> np.ndarray:
    """Tell for each group whether it holds enough different pictures to be one."""
    members = (np.flatnonzero(verdicts.groups == group) for group in range(group_count))
    spread_out = (each[:: len(each) // CHECKED_MEMBERS + 1] for each in members)
    return np.array([len(set(pictures(each))) >= SMALLEST for each in spread_out], bool)


def reasons_of(
    verdicts: Verdicts, groups: Sequence[Description], norms: Norms, evidence: Evidence
) -> list[str | None]:
    """Give each flagged image its reason. None names a unit that the image is not from."""
    reasons: list[str | None] = [None] * len(verdicts.scores)
    for index in np.flatnonzero(verdicts.scores > THRESHOLD):
        if verdicts.groups[index] < 0:
            reasons[index] = norms.explain(evidence.traits[[index]], evidence.classes[[index]])
        else:
            group = groups[verdicts.groups[index]]
            reasons[index] = (group if group["unit"] == evidence.units[index] else without_unit(group))[
                "reason"
            ]
    return reasons
