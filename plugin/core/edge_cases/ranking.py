"""Putting the three scores on one scale, and telling what kind of oddity each image is.

Alone, each score's tail holds images that are merely rare. How far out it takes to be wrong depends on the
dataset: among photos of many things a rare look is usually harmless, and among scans a rare subject is.
"""

from typing import NamedTuple

import numpy as np

from .content_model import ContentScores
from .kinds import BLANK, FAULTS, LABEL, LOOK, NAMES, SPOT, STAMP, SUBJECT
from .model import MOST_GROUPS, THRESHOLD, Verdicts
from .stamps import SAME_STAMP

BLANKS = MOST_GROUPS
FIRST_STAMP = BLANKS + 1
"""A group's source is a set of the `EdgeModel`, or `BLANKS`, or `FIRST_STAMP` plus a stamp."""

# The score, in standard deviations, from which an image is flagged in a varied dataset and in a uniform one.
FLAGGED_SUBJECT = (2.7, 4.2)
FLAGGED_SPOT = (5.5, 2.4)
FLAGGED_FAULT = (6.5, THRESHOLD)
FLAGGED_LOOK = (20.0, 6.0)  # Without a fault that has a name.
EVEN_ODDS = 3.5
"""The score of an image that looks as much like another class as like its own."""
FLAGGED_ODDS = np.log(10)
CLEAR_ODDS = -np.log(30)  # An image that is this clearly of its own class is hardly off topic.
BLATANT = 2
"""A fault of this degree is flagged in any dataset in which it is at all rare."""
RARE_LOOK = 2.5
HINT_OF_FAULT = 0.6


class Ranking(NamedTuple):
    """The verdict on some images.

    Attributes:
        scores: Above THRESHOLD, an image is flagged. Shape (n,).
        parts: The scores of the look, the subject and the spot, shape (n, 3). NaN where there is none.
        groups: The group of each, or -1. Only flagged images have one.
        kinds: The position in KINDS of what is, or would be, oddest about each.
        degrees: How far each is of every kind, shape (n, len(KINDS)).
    """

    scores: np.ndarray
    parts: np.ndarray
    groups: np.ndarray
    kinds: np.ndarray
    degrees: np.ndarray


def rank(
    looks: Verdicts,
    faults: dict[str, np.ndarray],
    content: ContentScores | None = None,
    uniformity: float = 1,
) -> Ranking:
    """Rank images by their looks and faults and, if that is known, their content. Groups go by source."""
    degrees = np.zeros((len(looks.scores), len(NAMES)), np.float32)
    for name, values in faults.items():
        degrees[:, NAMES.index(name)] = values
    is_blank = degrees[:, BLANK] >= 1
    fault = np.where(is_blank, BLANK, degrees[:, FAULTS].argmax(axis=1))
    worst = degrees[:, FAULTS].max(axis=1)
    # A white background passes for any degree of overexposure.
    is_blatant = (worst >= BLATANT) & (fault != NAMES.index("overexposed")) & (looks.scores > RARE_LOOK)
    # These, and stamped images, are always flagged, but go behind any that are truly far out.
    floors = np.where(is_blank | is_blatant, THRESHOLD + 0.01 + np.log10(worst.clip(1)) / 10, -np.inf)
    look, stamps = looks.scores, np.full(len(floors), -1)
    subject = spot = np.full(len(floors), np.nan)
    degrees[:, LOOK], rivals = look, [LOOK]
    if content:
        # Heavy grain can pass for small print.
        stamps = np.where(degrees[:, NAMES.index("noisy")] >= 1, -1, content.stamps)
        degrees[:, STAMP] = content.stamp_likeness
        stamped = THRESHOLD + 0.01 + content.stamp_likeness - SAME_STAMP
        floors = np.where(stamps >= 0, np.maximum(floors, stamped), floors)
        degrees[:, LOOK] = look = _trusted_look(look, worst >= 1, uniformity)
        degrees[:, LABEL], doubt = _judge_labels(content.label_odds)
        degrees[:, SUBJECT] = doubt * _flagged_from(content.subjects, FLAGGED_SUBJECT, uniformity)
        degrees[:, SPOT] = spot = _flagged_from(content.spots, FLAGGED_SPOT, uniformity)
        subject, rivals = degrees[:, [SUBJECT, LABEL]].max(axis=1), [LOOK, SUBJECT, LABEL, SPOT]
    scores = np.maximum(degrees[:, rivals].max(axis=1), floors).astype(np.float32)

    is_flagged, strongest = scores > THRESHOLD, np.take(rivals, degrees[:, rivals].argmax(axis=1))
    # A fault of capture also makes an image's subject and patches odd, so it is the likelier cause.
    is_faulty = np.where(is_flagged, (worst >= 1) & (looks.scores > THRESHOLD / 2), worst >= HINT_OF_FAULT)
    kinds = np.select(
        [is_blank, degrees[:, LABEL] > np.maximum(look, THRESHOLD), stamps >= 0, is_faulty],
        [BLANK, LABEL, STAMP, fault],
        strongest,
    )
    groups = np.select(
        [is_blank, kinds == STAMP, is_flagged & np.isin(kinds, [LABEL, SUBJECT, SPOT]) & (look <= THRESHOLD)],
        [BLANKS, FIRST_STAMP + stamps, -1],
        np.where(is_flagged, looks.groups, -1),
    )
    parts = np.column_stack([np.maximum(looks.scores, floors), subject, spot]).astype(np.float32)
    return Ranking(scores, parts, groups.astype(np.int8), kinds.astype(np.int8), degrees)


def _flagged_from(deviations: np.ndarray, limits: tuple[float, float], uniformity: float) -> np.ndarray:
    """Scale a score to pass THRESHOLD at its limit. It grows as the surprise does: with the square."""
    return THRESHOLD * deviations * abs(deviations) / np.interp(uniformity, [0, 1], limits) ** 2


def _judge_labels(odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn the log odds against each label into a score, and into the weight of the off-topic score."""
    is_judged = np.isfinite(odds)
    scores = np.interp(odds, [CLEAR_ODDS, 0, FLAGGED_ODDS], [0, EVEN_ODDS, THRESHOLD])
    scores += (odds - FLAGGED_ODDS).clip(0) / 2
    weights = np.interp(odds, [CLEAR_ODDS, 0], [0.5, 1])
    return np.where(is_judged, scores, -np.inf), np.where(is_judged, weights, 1)


def _trusted_look(look: np.ndarray, has_fault: np.ndarray, uniformity: float) -> np.ndarray:
    """Discount a look that is merely rare: one that no fault explains, or that is mild for varied images."""
    unexplained = THRESHOLD * np.sqrt(look.clip(0) / np.interp(uniformity, [0, 1], FLAGGED_LOOK))
    explained = THRESHOLD * look / np.interp(uniformity, [0, 1], FLAGGED_FAULT)
    return np.where(has_fault, explained, np.minimum(look, unexplained))
