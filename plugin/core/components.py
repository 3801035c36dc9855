"""One PCA and one ICA for every kind of feature: pixels, patches, codes and embeddings."""

import warnings
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .errors import InputError, ResultWarning
from .ica import fit_ica
from .pca import fit_pca, map_centred
from .progress import Report, silent
from .rows import Rows

Method = Literal["pca", "ica"]


@dataclass(frozen=True)
class Basis:
    """Components, by falling variance. Scores are in standard deviations of the fitted rows.

    Attributes:
        mean: The mean row, flattened, shape (dimensions,).
        filters: Turn a centred row into its scores, shape (components, dimensions).
        patterns: What one standard deviation of each score adds to a row, shape (components, dimensions).
        variance_ratios: The share of the rows' variance that each explains, shape (components,).
    """

    mean: np.ndarray
    filters: np.ndarray
    patterns: np.ndarray
    variance_ratios: np.ndarray

    @property
    def directions(self) -> np.ndarray:
        """The patterns at unit length; for PCA, the eigenvectors."""
        return self.patterns / np.linalg.norm(self.patterns, axis=1, keepdims=True)

    def transform(self, rows: Rows) -> np.ndarray:
        """Score rows, giving shape (n, components)."""
        filters = self.filters.T.astype(np.float32)
        return np.concatenate(list(map_centred(lambda batch: batch @ filters, rows, self.mean)))

    def with_signs(self, signs: np.ndarray) -> "Basis":
        """Flip the components whose entry in `signs` is negative."""
        flips = np.where(signs < 0, -1, 1)[:, None]
        return replace(self, filters=self.filters * flips, patterns=self.patterns * flips)


def check_enough_rows(n_rows: int, n_components: int) -> None:
    """Refuse more components than `n_rows` images can give."""
    if n_rows < 2:
        raise InputError(f"Components describe how images differ, and there is only {n_rows}. Select more samples.")
    if n_components >= n_rows:
        raise InputError(
            f"n_components={n_components} is too many: {n_rows} images allow at most {n_rows - 1}. "
            "Lower n_components or select more samples."
        )


def fit_components(
    rows: Rows, n_components: int, method: Method = "pca", seed: int = 0, report: Report = silent
) -> Basis:
    """Find principal components, or the independent components of the space that they span.

    Signs are fixed. A principal component's largest weight is positive, and an independent component's
    longer tail is at its high end.

    Args:
        rows: Shape (n, ...); each row is flattened.
        n_components: How many to find.
        method: "pca" or "ica".
        seed: Chooses where ICA starts. PCA does not depend on it.
        report: Told of progress.
    """
    check_enough_rows(len(rows), n_components)
    mean, axes, variances, total_variance = fit_pca(rows, n_components, report)
    if len(axes) == 0:
        raise InputError(f"All {len(rows):,} images look identical, so they have no components. Select others.")
    if len(axes) < n_components:
        raise InputError(
            f"n_components={n_components} is too many: these images differ in only {len(axes)} "
            f"independent ways. Lower n_components to {len(axes)} or select more varied samples."
        )
    spreads = np.sqrt(variances)[:, None]
    basis = Basis(mean, axes / spreads, axes * spreads, variances / total_variance)
    basis = basis.with_signs(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return _make_independent(basis, rows, seed, report) if method == "ica" else basis


def _make_independent(principal: Basis, rows: Rows, seed: int, report: Report) -> Basis:
    white = principal.transform(rows)
    rotation, converged = fit_ica(white, seed, report)
    if not converged:
        warnings.warn(
            "ICA did not converge, so some components may change with the seed. "
            "Use fewer components or more images.",
            ResultWarning,
            stacklevel=2,
        )
    ratios = rotation**2 @ principal.variance_ratios
    order = np.argsort(-ratios)
    rotation = rotation[order]
    basis = Basis(principal.mean, rotation @ principal.filters, rotation @ principal.patterns, ratios[order])
    return basis.with_signs(((white @ rotation.T) ** 3).sum(axis=0))
