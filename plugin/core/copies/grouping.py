"""From images to groups of copies."""

import hashlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from ..images import ImageReader, Picture
from ..runtime.progress import Report, silent
from .candidates import propose_pairs
from .file import FingerprintFile
from .fingerprints import read_fingerprints
from .likeness import THRESHOLD
from .pairs import verify_pairs

MOST_ROUNDS = 3

type Verify = Callable[[np.ndarray, Report], np.ndarray]


class Copies(NamedTuple):
    """What is known of each readable image.

    Attributes:
        best: The position of the best image of its group. Its own, if it has no copy.
        best_first: All positions, from the largest and least compressed image down.
    """

    best: np.ndarray
    best_first: np.ndarray

    def numbers(self) -> np.ndarray:
        """Number the groups from 1, the largest first, and give each image that of its group, or 0."""
        sizes = np.bincount(self.best, minlength=len(self.best))
        numbers = np.argsort(np.argsort(-sizes, stable=True)) + 1
        return np.where(sizes > 1, numbers, 0)[self.best]


def group_copies(reader: ImageReader, report: Report, threshold: float = THRESHOLD) -> Copies:
    """Group the copies among a reader's images. Each member is verified against its group's best."""
    with FingerprintFile() as prints:
        quality, twin_of = prints.add_all(read_fingerprints(reader, report))
        best_first = np.lexsort(-quality.T[::-1])
        # Images with the same thumbnail are searched for once, as the best of them.
        _, first, which = np.unique(twin_of[best_first], return_index=True, return_inverse=True)
        stand_in = best_first[first[which]][np.argsort(best_first)]
        distinct = best_first[np.sort(first)]
        verify = partial(verify_pairs, prints, threshold=threshold)
        centres = _stars(verify, _find_links(prints, verify, distinct, report), distinct, report)
    return Copies(centres[stand_in], best_first)


def copies_across(reader: ImageReader, in_second: np.ndarray, report: Report) -> np.ndarray:
    """Tell for each source whether it has a copy on the other of two sides."""
    with FingerprintFile() as prints:
        _, twin_of = prints.add_all(read_fingerprints(reader, report))
        # Of the images with one thumbnail, one of each side is searched for.
        _, images, which = np.unique(
            2 * twin_of + in_second[reader.kept], return_index=True, return_inverse=True
        )
        pairs = propose_pairs(*prints.descriptors(images), in_second[reader.kept][images], report)
        is_shared = _is_repeated(twin_of[images])
        pairs = pairs[~is_shared[pairs].all(axis=1)]
        is_shared[pairs[verify_pairs(prints, images[pairs], report)]] = True
    return np.isin(np.arange(len(in_second)), reader.kept[is_shared[which]])


def are_identical(reader: ImageReader, copies: Copies, report: Report) -> np.ndarray:
    """Tell which images have exactly the pixels of another in their group, by decoding the groups in full."""
    suspects = np.flatnonzero(copies.numbers())
    second_look = ImageReader([reader.sources[each] for each in reader.kept[suspects]], reader.scale)
    digests = np.frombuffer(b"".join(second_look.map(_digest, report=report)), np.int64).reshape(-1, 2)
    is_identical = np.zeros(len(copies.best), bool)
    is_identical[suspects[second_look.kept]] = _is_repeated(digests)
    return is_identical


def _find_links(prints: FingerprintFile, verify: Verify, best_first: np.ndarray, report: Report) -> csr_array:
    """Verify the proposed pairs, and give those that are copies as a symmetric graph.

    An image's closest copies hide its remoter ones. So the search is repeated with one of each linked set.
    """
    links = csr_array((len(prints), len(prints)), dtype=bool)
    images, is_new = best_first, np.ones(len(prints), bool)
    for _ in range(MOST_ROUNDS):
        pairs = images[propose_pairs(*prints.descriptors(images), np.arange(len(images)), report)]
        pairs = pairs[is_new[pairs].any(axis=1)]
        found = pairs[verify(pairs, report)]
        if not len(found):
            break
        links += csr_array((np.ones(len(found), bool), found.T), shape=links.shape)
        linked_set = connected_components(links, directed=False)[1]
        images = images[np.sort(np.unique(linked_set[images], return_index=True)[1])]
        is_new = np.isin(linked_set, linked_set[found])
    return links + links.T


def _stars(verify: Verify, links: csr_array, best_first: np.ndarray, report: Report) -> np.ndarray:
    """Give each image its group's centre. A copy's copy joins only if it is the centre's too."""
    centres = np.arange(links.shape[0])
    is_free = np.diff(links.indptr) > 0

    def free_neighbours(images: Iterable[int]) -> set[int]:
        rows = (links.indices[links.indptr[image] : links.indptr[image + 1]] for image in images)
        return {other for row in rows for other in row[is_free[row]].tolist()}

    linked = best_first[is_free[best_first]]
    for done, centre in enumerate(linked):
        report("Grouping copies", done / len(linked))
        if not is_free[centre]:
            continue
        is_free[centre] = False
        joining, tried = sorted(free_neighbours([centre])), set[int]()
        while joining:
            centres[joining], is_free[joining] = centre, False
            further = np.array(sorted(free_neighbours(joining) - tried), int)
            tried.update(further.tolist())
            joining = further[_are_copies_of(verify, centre, further)].tolist()
    return centres


def _are_copies_of(verify: Verify, image: int, others: np.ndarray) -> np.ndarray:
    """Try both ways round. Two edits of a picture are harder to align than either is with the original."""
    pairs, are_copies = np.column_stack([np.full(len(others), image), others]), np.zeros(len(others), bool)
    for ordered in (pairs, pairs[:, ::-1]):
        if not are_copies.all():
            are_copies[~are_copies] = verify(ordered[~are_copies], silent)
    return are_copies


def _is_repeated(rows: np.ndarray) -> np.ndarray:
    _, which, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    return counts[which] > 1


def _digest(picture: Picture) -> bytes:
    """A grey picture gives the same, whether it was saved with one channel or three."""
    pixels = np.ascontiguousarray(np.broadcast_to(picture.pixels, (*picture.pixels.shape[:2], 3)))
    return hashlib.sha256(hashlib.sha256(pixels.data).digest() + str(pixels.shape).encode()).digest()[:16]
