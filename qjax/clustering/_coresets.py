"""A few weighted points that stand in for all the rows."""

import warnings
from dataclasses import dataclass

import numpy as np
from jax import Array
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from qjax._checks import check_choice, check_count
from qjax._numerics import host_generator
from qjax._threads import one_thread
from qjax.qaoa._internal import as_bits

from ._draws import sensitivity_sample, uniform_sample
from ._rows import WeightedRows, as_weighted_rows

METHODS = ("microclusters", "sensitivity", "uniform")
_SAMPLE_SIZE = 2000  # the points that micro-clusters are fitted to


@dataclass(frozen=True, eq=False)
class Coreset:
    """A few weighted points. A partition gives each of them a bit.

    Args:
        points: (m, d), or (m,) on a line.
        weights: (m,), all positive.
    """

    points: np.ndarray
    weights: np.ndarray

    def __post_init__(self) -> None:
        points = np.array(self.points, np.float64)
        rows = as_weighted_rows(points[:, None] if points.ndim == 1 else points, self.weights)
        if not rows.weights.all():
            raise ValueError("A coreset's `weights` must be positive, but one is zero.")
        vars(self).update(points=rows.x, weights=rows.weights.copy())

    def __len__(self) -> int:
        return len(self.points)

    @property
    def mean(self) -> np.ndarray:
        """The (d,) weighted mean."""
        return np.average(self.points, axis=0, weights=self.weights)

    @property
    def spread(self) -> float:
        """The weighted root-mean-square distance from the mean, or 1 if that is zero."""
        squares = np.sum((self.points - self.mean) ** 2, axis=1)
        return float(np.sqrt(np.average(squares, weights=self.weights))) or 1.0

    def standardized(self) -> Coreset:
        """Mean 0, spread 1 and total weight 1: the exact H is then the share of variance cut."""
        return Coreset((self.points - self.mean) / self.spread, self.weights / self.weights.sum())

    def centers(self, bits: ArrayLike) -> np.ndarray:
        """The (2, d) weighted means of sides 0 and 1. An empty side gets the overall mean."""
        sides = as_bits(bits, len(self))
        return WeightedRows(self.points, self.weights).means(sides, np.stack([self.mean] * 2))


def build_coreset(
    x: ArrayLike,
    size: int,
    *,
    key: Array,
    weights: ArrayLike | None = None,
    method: str = "microclusters",
) -> Coreset:
    """Summarise the rows of `x`, reading them in chunks.

    Args:
        x: (rows, d) data.
        size: the number of points.
        key: a JAX random key.
        weights: (rows,), by default all 1.
        method: "sensitivity" is the paper's importance sample and "uniform" its control; both
            draw rows with replacement. "microclusters" are the centroids of weighted k-means
            cells in a large sensitivity sample.

    Returns:
        A coreset of `size` points, or of fewer micro-clusters if there are fewer distinct rows.
    """
    check_count("size", size)
    check_choice("method", method, METHODS)
    return summarize(as_weighted_rows(x, weights).with_weight(), size, method, host_generator(key))


def summarize(rows: WeightedRows, size: int, method: str, random: np.random.Generator) -> Coreset:
    if method == "microclusters":
        with one_thread():
            return _microclusters(rows, size, random)
    draw = sensitivity_sample if method == "sensitivity" else uniform_sample
    return Coreset(*draw(rows, size, random))


def _microclusters(rows: WeightedRows, size: int, random: np.random.Generator) -> Coreset:
    sample = _distinct_sample(rows, max(_SAMPLE_SIZE, 10 * size), random)
    if len(sample) <= size:
        return sample

    used, labels = np.unique(_cells(sample.standardized(), size, random), return_inverse=True)
    centroids = WeightedRows(sample.points, sample.weights).means(
        labels, sample.points[: len(used)]
    )
    return Coreset(centroids, np.bincount(labels, sample.weights))


def _distinct_sample(rows: WeightedRows, size: int, random: np.random.Generator) -> Coreset:
    if len(rows) <= size:
        loaded = rows.loaded()
        points, weights = loaded.x, loaded.weights
    else:
        points, weights = sensitivity_sample(rows, size, random)
    # Merging also sorts, so neither row order nor repeats in place of weights change the result.
    points, copies = np.unique(points, axis=0, return_inverse=True)
    return Coreset(points, np.bincount(copies, weights))


def _cells(unit: Coreset, size: int, random: np.random.Generator) -> np.ndarray:
    """k-means labels, after stretching each principal axis by its variance.

    A good cut crosses the widest axes, so cells that are thin along them straddle it least.
    """
    stretched = np.linalg.multi_dot([unit.points, unit.points.T * unit.weights, unit.points])
    kmeans = KMeans(size, n_init=3, random_state=random.integers(2**31))
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),  # an empty cell
        config_context(assume_finite=True, skip_parameter_validation=True),  # a fit is this brief
    ):
        return kmeans.fit(stretched, sample_weight=unit.weights).labels_
