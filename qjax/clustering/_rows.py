"""Passes over weighted rows, a chunk at a time, so that a memory map is never loaded whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array
from scipy.spatial.distance import cdist, pdist

from qjax._checks import as_real

_CHUNK_VALUES = 1 << 19
_SCRATCH_COLUMNS = 40  # a pass also holds each row's distances to at least that many centres
_LEAST_SEPARATION = 1e-4  # of two centres, over the extent of all, for distances by products
_LARGEST_VALUE = 1e100  # squares and their sums stay finite


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """A view of some rows of `x`. Build one with `as_weighted_rows`."""

    x: np.ndarray
    weights: np.ndarray  # for every row of `x`
    members: np.ndarray | None = None  # None stands for all rows

    def __len__(self) -> int:
        return len(self.x if self.members is None else self.members)

    def chunks(self, n_centers: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Points in float64, with their weights, few enough to compare with `n_centers`."""
        step = max(_CHUNK_VALUES // (self.x.shape[1] + max(n_centers, _SCRATCH_COLUMNS)), 16)
        for start in range(0, len(self), step):
            span = slice(start, start + step)
            chosen = span if self.members is None else self.members[span]
            yield np.asarray(self.x[chosen], np.float64), self.weights[chosen]

    def member_weights(self) -> np.ndarray:
        return self.weights if self.members is None else self.weights[self.members]

    def loaded(self) -> WeightedRows:
        """These rows alone, in memory and in float64."""
        x = self.x if self.members is None else self.x[self.members]
        return WeightedRows(np.ascontiguousarray(x, np.float64), np.array(self.member_weights()))

    def merged(self) -> Self:
        """The first of each set of equal rows, with the weight of them all."""
        prints = np.concatenate([_fingerprints(points) for points, _ in self.chunks()])
        if np.diff(np.sort(prints)).all():
            return self
        _, firsts, copy_of = np.unique(prints, return_index=True, return_inverse=True)
        firsts = firsts if self.members is None else self.members[firsts]
        weights = np.zeros(len(self.x))
        weights[firsts] = np.bincount(copy_of, self.member_weights())
        return replace(self, weights=weights, members=np.sort(firsts))

    def where(self, mask: np.ndarray) -> Self:
        """The members at which `mask` is true."""
        members = np.flatnonzero(mask) if self.members is None else self.members[mask]
        return replace(self, members=members)

    def with_weight(self) -> Self:
        """Leave out the rows of weight zero."""
        return self if self.weights.all() else replace(self, members=np.flatnonzero(self.weights))

    def mean(self) -> np.ndarray:
        return self.means(np.zeros(len(self), np.uint8), np.zeros((1, self.x.shape[1])))[0]

    def means(self, labels: np.ndarray, fallback: np.ndarray) -> np.ndarray:
        """The weighted mean for each label; a label with no weight keeps its `fallback` row."""
        sums, start = np.zeros_like(fallback), 0
        for points, weights in self.chunks():
            held = labels[start : start + len(points)]
            columns = np.arange(len(points) + 1)
            shares = csc_array((weights.copy(), held, columns), (len(sums), len(points)))
            sums += shares @ points
            start += len(points)
        totals = np.bincount(labels, self.member_weights(), len(sums))[:, None]
        return np.divide(sums, totals, out=fallback.copy(), where=totals > 0)

    def ranked(self, centers: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's `most` nearest centres, and its squared distances to them: (most, rows)."""
        labels, squares = np.empty((most, len(self)), np.int32), np.empty((most, len(self)))
        remoteness, start = _remoteness(centers), 0
        for points, _ in self.chunks(len(centers)):
            scores, span = remoteness(points), slice(start, start + len(points))
            for rank in range(most):
                if rank:
                    scores[np.arange(len(points)), labels[rank - 1, span]] = np.inf
                labels[rank, span] = scores.argmin(axis=1)
                residuals = centers.take(labels[rank, span], axis=0)
                residuals -= points
                squares[rank, span] = np.einsum("nd,nd->n", residuals, residuals)
            start = span.stop
        return labels, squares

    def nearest(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest centre, and each centre's weighted sum of squared distances."""
        (labels,), (squares,) = self.ranked(centers, 1)
        return labels, np.bincount(labels, self.member_weights() * squares, len(centers))


def _remoteness(centers: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function of points that gives (points, centres) scores, in the order of the distances."""
    offsets = centers - centers[0]  # so that data far from the origin lose no digits
    if pdist(centers).min(initial=np.inf) < _LEAST_SEPARATION * np.abs(offsets).max():
        return partial(cdist, XB=centers, metric="sqeuclidean")
    slopes, levels = -2 * offsets.T, np.sum(offsets * (offsets + 2 * centers[0]), axis=1)

    def scores(points: np.ndarray) -> np.ndarray:
        products = points @ slopes
        return np.add(products, levels, out=products)

    return scores


def _fingerprints(points: np.ndarray) -> np.ndarray:
    """64 bits for each row. Two unequal rows share them with a chance of about 2**-64."""
    factors = np.random.default_rng(0).integers(2**64, size=points.shape[1], dtype=np.uint64) | 1
    words = (points + 0.0).view(np.uint64)  # the sum turns -0.0 into 0.0
    # A product carries bits only upwards, and a round number has only high ones: so shift twice.
    words ^= words >> 32
    words *= factors
    words ^= words >> 29
    return np.einsum("nd,d->n", words, factors)


def as_weighted_rows(x: ArrayLike, weights: ArrayLike | None = None) -> WeightedRows:
    if np.ma.is_masked(x):
        raise ValueError("`x` has masked entries. Fill them, or leave their rows out.")
    x = np.asarray(x)
    if x.ndim != 2 or not x.size:
        raise ValueError(f"`x` must have shape (rows, columns), none empty, got {x.shape}.")
    if x.dtype.kind not in "biuf":
        raise TypeError(f"`x` must hold real numbers, got dtype {x.dtype}.")
    rows, start = WeightedRows(x, _as_weights(weights, len(x))), 0
    for points, _ in rows.chunks():
        if not (points.min() >= -_LARGEST_VALUE and points.max() <= _LARGEST_VALUE):
            row, column = np.argwhere(~(np.abs(points) <= _LARGEST_VALUE))[0]
            value = points[row, column]
            fault = (
                "a value too large to square" if np.isfinite(value) else "NaN or infinite values"
            )
            raise ValueError(f"`x` holds {fault}: row {start + row}, column {column} is {value}.")
        start += len(points)
    return rows


def _as_weights(weights: ArrayLike | None, n_rows: int) -> np.ndarray:
    weights = np.asarray(as_real("weights", 1.0 if weights is None else weights), np.float64)
    if weights.shape not in [(), (n_rows,)]:
        raise ValueError(f"`weights` must have shape ({n_rows},), got {weights.shape}.")
    if weights.min() < 0:
        raise ValueError(
            f"`weights` must not be negative, got {weights.min()} in row {weights.argmin()}."
        )
    if not weights.any():
        raise ValueError("`weights` must have a positive weight, but all are zero.")
    return np.broadcast_to(weights, n_rows)


def squared_distances(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    # Measured from a centre, so that data far from the origin lose no digits.
    points, centers = points - centers[0], centers - centers[0]
    squares = points @ (-2 * centers.T)
    squares += np.einsum("kd,kd->k", centers, centers)
    squares += np.einsum("nd,nd->n", points, points)[:, None]
    return np.maximum(squares, 0, out=squares)


def assign(
    x: ArrayLike, centers: ArrayLike, *, weights: ArrayLike | None = None
) -> tuple[np.ndarray, float]:
    """Each row's nearest centre, and the k-means cost.

    Args:
        x: (rows, d) data.
        centers: (k, d) centres.
        weights: (rows,), by default all 1.

    Returns:
        (rows,) labels, and the weighted sum of squared distances to the nearest centres.

    >>> qjax.clustering.assign([[0], [1], [10]], [[0], [10]])
    (array([0, 0, 1], dtype=int32), 1.0)
    """
    rows = as_weighted_rows(x, weights)
    labels, costs = rows.nearest(_as_centers(centers, rows))
    return labels, float(costs.sum())


def distances(x: ArrayLike, centers: ArrayLike) -> np.ndarray:
    """The Euclidean distance from each row to each centre.

    Args:
        x: (rows, d) data.
        centers: (k, d) centres.

    Returns:
        (rows, k) distances.
    """
    rows = as_weighted_rows(x)
    centers = _as_centers(centers, rows)
    return np.concatenate([cdist(points, centers) for points, _ in rows.chunks()])


def _as_centers(centers: ArrayLike, rows: WeightedRows) -> np.ndarray:
    centers = np.asarray(as_real("centers", centers), np.float64)
    if centers.shape[1:] != rows.x.shape[1:] or not len(centers):
        raise ValueError(f"`centers` must have shape (k, {rows.x.shape[1]}), got {centers.shape}.")
    return centers
