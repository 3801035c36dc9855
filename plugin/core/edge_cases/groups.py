"""Which groups are shown, what is said of each, and holding its members to that."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from .faults import explain_blank
from .kinds import BLANK, FAULTS, KINDS, LABEL, LOOK, NAMES, SPOT, STAMP, SUBJECT
from .model import THRESHOLD, Pictures
from .ranking import BLANKS, FIRST_STAMP, Ranking
from .reasons import UNEXPLAINED_SINGLE, Norms
from .search import SMALLEST

CHECKED_MEMBERS = 100
ONE_UNIT = 0.8
"""A group is said to be one unit when this share of it comes from that unit."""


class Description(TypedDict):
    """What a run stores of a group. If it has a unit, the first sentence of its reason names that."""

    reason: str
    unit: str | None
    source: int
    kind: int


class Evidence(NamedTuple):
    """What reasons are made from and checked against, for each of some images.

    Attributes:
        traits: Shape (n, len(TRAITS)).
        classes: The class within which each is judged, or -1.
        units: The name of each one's patient, drive or the like, or None.
        labels: The name of each one's label, or None.
        resembled: The name of the other class that each looks most like, or None.
    """

    traits: np.ndarray
    classes: np.ndarray
    units: np.ndarray
    labels: np.ndarray
    resembled: np.ndarray


def choose_groups(
    ranking: Ranking,
    norms: Norms,
    evidence: Evidence,
    unit_field: str | None,
    stamp_places: Mapping[int, str],
    pictures: Pictures,
) -> list[Description]:
    """Describe the groups of a ranking that hold enough different pictures, the likeliest junk first."""
    groups = []
    for source in np.unique(ranking.groups[ranking.groups >= 0]).tolist():
        members = np.flatnonzero(ranking.groups == source)
        traits, classes = evidence.traits[members], evidence.classes[members]
        if source == BLANKS:
            kind, reason = BLANK, explain_blank(traits, norms)
        elif source >= FIRST_STAMP:
            kind, reason = STAMP, f"{KINDS['stamp']} {stamp_places.get(source - FIRST_STAMP, '')}".strip()
        else:
            reason = norms.explain(traits, classes)
            members = members[norms.holds(reason, traits, classes)]
            kind = _common_fault(ranking.kinds[members])
        checked = members[:: len(members) // CHECKED_MEMBERS + 1]
        if len(members) >= SMALLEST and (kind == BLANK or len(set(pictures(checked))) >= SMALLEST):
            group = Description(reason=reason, unit=None, source=source, kind=kind)
            groups.append(_with_unit(group, evidence.units[members], unit_field))
    return sorted(groups, key=lambda group: group["kind"])


def _common_fault(kinds: np.ndarray) -> int:
    counts = np.bincount(kinds, minlength=len(NAMES))[FAULTS]
    return int(counts.argmax()) if 2 * counts.max() > len(kinds) else LOOK


def _with_unit(group: Description, units: np.ndarray, unit_field: str | None) -> Description:
    """Name a group's unit, if nearly all its members have one."""
    [(unit, count)] = Counter(units).most_common(1)
    if unit is None or count < ONE_UNIT * len(units):
        return group
    share = "All" if count == len(units) else "Mostly"
    return group | {"reason": f"{share} from {unit_field} {unit}. {group['reason']}", "unit": unit}


def without_unit(group: Description) -> Description:
    """Keep only what a group's reason says of how its images look."""
    # The name of a unit may hold a full stop, but the measurements that follow it end no sentence.
    return group | {"reason": group["reason"].rpartition(". ")[2], "unit": None}


def place_in_groups(
    ranking: Ranking, groups: Sequence[Description], norms: Norms, evidence: Evidence
) -> Ranking:
    """Number the groups as listed. An image of which its group's reason is untrue becomes a single oddity."""
    numbers, kinds = np.full_like(ranking.groups, -1), ranking.kinds.copy()
    for number, group in enumerate(groups):
        members, reason = np.flatnonzero(ranking.groups == group["source"]), without_unit(group)["reason"]
        members = members[norms.holds(reason, evidence.traits[members], evidence.classes[members])]
        numbers[members], kinds[members] = number, group["kind"]
    return ranking._replace(groups=numbers, kinds=kinds)


def reasons_of(
    ranking: Ranking, groups: Sequence[Description], norms: Norms, evidence: Evidence
) -> list[str | None]:
    """Give each flagged image its reason. None names a unit that the image is not from."""
    reasons: list[str | None] = [None] * len(ranking.scores)
    for index in np.flatnonzero(ranking.scores > THRESHOLD).tolist():
        if ranking.groups[index] < 0 or ranking.kinds[index] == BLANK:
            reasons[index] = _own_reason(index, ranking, norms, evidence)
        else:
            group = groups[ranking.groups[index]]
            is_from_unit = group["unit"] == evidence.units[index]
            reasons[index] = (group if is_from_unit else without_unit(group))["reason"]
    return reasons


def _own_reason(index: int, ranking: Ranking, norms: Norms, evidence: Evidence) -> str:
    kind, label, traits = ranking.kinds[index], evidence.labels[index], evidence.traits[[index]]
    if kind == BLANK:
        return explain_blank(traits, norms)
    if kind == LABEL:
        return f"Looks like {evidence.resembled[index]}, but is labelled {label}"
    is_of_content = kind in (SUBJECT, STAMP, SPOT)
    words = KINDS[NAMES[kind]] + (f" labelled {label}" if kind == SUBJECT and label is not None else "")
    if is_of_content and ranking.degrees[index, LOOK] <= THRESHOLD:
        return words
    measured = norms.explain(traits, evidence.classes[[index]])
    if not is_of_content:
        return measured
    return words if measured == UNEXPLAINED_SINGLE else f"{words}. {measured}"
