"""One PCA and one ICA for every kind of feature: pixels, patches, codes and embeddings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..errors import InputError, TooFewError
from ..runtime.progress import Report, silent
from ..runtime.rows import Rows
from .ica import Rotation, fit_ica, non_gaussianity
from .pca import fit_pca, map_centred

Method = Literal["pca", "ica"]
Independence = Literal["auto", "scores", "pixels"]

USUAL_COMPONENTS = 15
ARRAYS = ("mean", "filters", "patterns", "variance_ratios")
ROWS_PER_ICA_WEIGHT = 5  # With fewer rows for each entry of its rotation, ICA singles out individual rows.


@dataclass(frozen=True)
class Basis:
    """Components, by falling variance. Scores are in standard deviations of the fitted rows.

    Attributes:
        mean: The mean row, flattened, shape (dimensions,).
        filters: Turn a centred row into its scores, shape (components, dimensions).
        patterns: What one standard deviation of each score adds to a row, shape (components, dimensions).
        variance_ratios: The share of the rows' variance that each explains, shape (components,).
        notes: What a user should know about the fit.
    """

    mean: np.ndarray
    filters: np.ndarray
    patterns: np.ndarray
    variance_ratios: np.ndarray
    notes: tuple[str, ...] = ()

    @property
    def directions(self) -> np.ndarray:
        """The patterns at unit length; for PCA, the eigenvectors."""
        return self.patterns / np.linalg.norm(self.patterns, axis=1, keepdims=True)

    def transform(self, rows: Rows) -> np.ndarray:
        """Score rows, giving shape (n, components)."""
        filters = self.filters.T.astype(np.float32)
        return np.concatenate(list(map_centred(lambda batch: batch @ filters, rows, self.mean)))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in ARRAYS}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Basis:
        mean, filters, patterns, variance_ratios = (arrays[name] for name in ARRAYS)
        return cls(mean, filters, patterns, variance_ratios)

    def with_signs(self, signs: np.ndarray) -> Basis:
        """Flip the components whose entry in `signs` is negative."""
        flips = np.where(signs < 0, -1, 1)[:, None]
        return replace(self, filters=self.filters * flips, patterns=self.patterns * flips)


def check_enough_rows(n_rows: int, n_components: int | None) -> None:
    """Refuse more components than `n_rows` images can give."""
    if n_rows < 2:
        raise TooFewError(
            f"Components describe how images differ, and there is only {n_rows}. Select more samples."
        )
    if n_components and n_components >= n_rows:
        raise TooFewError(
            f"n_components={n_components} is too many: {n_rows} images allow at most {n_rows - 1}. "
            "Lower n_components or select more samples."
        )


def fit_components(
    rows: Rows,
    n_components: int | None,
    method: Method = "pca",
    seed: int = 0,
    report: Report = silent,
    independent: Independence = "scores",
) -> Basis:
    """Find principal components, or the independent components of the space that they span.

    Signs are fixed. A principal component's largest weight is positive, and an independent component's
    longer tail is at its high end.

    Args:
        rows: Shape (n, ...); each row is flattened.
        n_components: How many to find. None asks for `USUAL_COMPONENTS`, or as many as the rows can give.
        method: "pca" or "ica".
        seed: Chooses where ICA starts. PCA does not depend on it.
        report: Told of progress.
        independent: What ICA makes independent (Bartlett et al., 2002). "scores" isolates rare groups of
            rows, and "pixels" gives local patterns. "auto" takes scores, unless the rows are too few for
            them and pixels separate better.
    """
    check_enough_rows(len(rows), n_components)
    # With more components than half the rows, the last ones are portraits of single images.
    wanted = n_components or max(1, min(USUAL_COMPONENTS, (len(rows) - 1) // 2))
    mean, axes, variances, total_variance = fit_pca(rows, wanted, report)
    if len(axes) == 0:
        raise InputError(
            f"All {len(rows):,} images look identical, so they have no components. Select others."
        )
    if n_components and len(axes) < n_components:
        raise InputError(
            f"n_components={n_components} is too many: these images differ in only {len(axes)} "
            f"independent ways. Lower n_components to {len(axes)} or select more varied samples."
        )
    spreads = np.sqrt(variances)[:, None]
    basis = Basis(mean, axes / spreads, axes * spreads, variances / total_variance)
    basis = basis.with_signs(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    if method == "pca":
        return basis

    white_scores = basis.transform(rows)
    white_pixels = basis.directions.T * np.sqrt(len(mean))
    if independent == "auto" and len(rows) >= ROWS_PER_ICA_WEIGHT * len(axes) ** 2:
        independent = "scores"
    candidates = []
    for name, white, rotate in [
        ("scores", white_scores, _rotate_scores),
        ("pixels", white_pixels, _rotate_pixels),
    ]:
        if independent in (name, "auto"):
            rotation = fit_ica(white, seed, report)
            sources = white @ rotation.matrix.T
            rotated = rotate(basis, rotation.matrix).with_signs((sources**3).sum(axis=0))
            candidates.append((non_gaussianity(sources), _by_variance(rotated, rotation)))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _rotate_scores(principal: Basis, rotation: np.ndarray) -> Basis:
    ratios = rotation**2 @ principal.variance_ratios
    return Basis(principal.mean, rotation @ principal.filters, rotation @ principal.patterns, ratios)


def _rotate_pixels(principal: Basis, rotation: np.ndarray) -> Basis:
    axes = rotation @ principal.directions
    spreads = np.sqrt(rotation**2 @ (principal.patterns**2).sum(axis=1, keepdims=True))
    return Basis(principal.mean, axes / spreads, axes * spreads, rotation**2 @ principal.variance_ratios)


def _by_variance(basis: Basis, rotation: Rotation) -> Basis:
    order = np.argsort(-basis.variance_ratios)
    unsettled = (
        "ICA did not converge, so some components may change with the seed. Use fewer, or more images."
    )
    return Basis(
        basis.mean,
        basis.filters[order],
        basis.patterns[order],
        basis.variance_ratios[order],
        notes=() if rotation.converged else (unsettled,),
    )
