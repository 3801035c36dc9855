"""Guessing, from their keypoints, how one image lies on another."""

from typing import NamedTuple

import numpy as np

from .fingerprints import code_distances

NEAR = 64  # In bits. Two keypoints that differ by more are no match.
LEAST_SUPPORT = 1.5  # About 99 in 100 true copies have more, and few other photos do.
SLACK = 0.04  # How far a keypoint may be from where a guess puts it, in the unit square,
STRETCH = 0.3  # and this share of its distance from the match behind the guess, for a change of aspect.
TWIST = 0.45  # How far its size and direction may be off, as a share of its size.


class Guesses(NamedTuple):
    """For each pair of images, the map z -> turn * z + shift, in unit squares, from the first to the second.

    Attributes:
        support: How many keypoints agree, each counting from 0 to 1 by how well it matches.
        turn: Rotates and scales.
        shift: Moves.
        is_mirrored: Whether z is conjugated first.
    """

    support: np.ndarray
    turn: np.ndarray
    shift: np.ndarray
    is_mirrored: np.ndarray

    def matrix(self, pair: int) -> np.ndarray:
        """Give one map as a 3 by 3 matrix."""
        across, shift = self.turn[pair], self.shift[pair]
        down = across * (-1j if self.is_mirrored[pair] else 1j)
        columns = np.array([across, down, shift])
        return np.array([columns.real, columns.imag, [0, 0, 1]])


def guess_maps(first: np.ndarray, second: np.ndarray) -> Guesses:
    """Take each match's word for the map, and keep the one that most others agree with.

    `first` and `second` hold a row of keypoints for each pair, padded with zeros.
    """
    mirrored = first.copy()
    mirrored["place"], mirrored["frame"] = first["place"].conj(), first["frame"].conj()
    mirrored["code"] = first["code"][..., ::-1, :]
    plain, flipped = _best_map(first, second), _best_map(mirrored, second)
    is_mirrored = flipped[0] > plain[0]
    support, turn, shift = (np.where(is_mirrored, *both) for both in zip(flipped, plain, strict=True))
    return Guesses(support, turn, shift, is_mirrored)


def _best_map(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pairs = np.arange(len(first))
    distances = code_distances(first["code"][:, :, None], second["code"][:, None])
    matches = distances.argmin(axis=2)
    here, there = first["place"], np.take_along_axis(second["place"], matches, axis=1)
    frames = np.take_along_axis(second["frame"], matches, axis=1)
    is_real = (first["frame"] != 0) & (frames != 0)
    quality = np.maximum(1 - distances.min(axis=2).astype(np.float32) / NEAR, 0) * is_real
    # A round spot has a keypoint for each of several directions, and is still one piece of evidence.
    quality /= np.sum(here[:, None] == here[:, :, None], axis=2)
    turns = frames / np.where(is_real, first["frame"], 1)

    # By pair, guessing match and checked match.
    expected = turns[:, :, None] * (here[:, None] - here[:, :, None])
    is_placed = np.abs(there[:, None] - there[:, :, None] - expected) < SLACK + STRETCH * np.abs(expected)
    is_turned = np.abs(turns[:, None] - turns[:, :, None]) < TWIST * np.abs(turns[:, :, None])
    votes = (is_placed & is_turned) * quality[:, None]
    weights = votes[pairs, votes.sum(axis=2).argmax(axis=1)]
    support = weights.sum(axis=1)

    # Least squares over the places. The frames count too, as the places may all coincide.
    weights = weights / np.maximum(support, 1e-6)[:, None]
    start, end = (weights * here).sum(axis=1), (weights * there).sum(axis=1)
    here, there = here - start[:, None], there - end[:, None]
    covariance = (weights * (there * here.conj() + frames * first["frame"].conj())).sum(axis=1)
    variance = (weights * (np.abs(here) ** 2 + np.abs(first["frame"]) ** 2)).sum(axis=1)
    turn = covariance / np.maximum(variance, 1e-9)
    return support, turn, end - turn * start
