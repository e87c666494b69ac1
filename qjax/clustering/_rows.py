"""Passes over weighted rows, a chunk at a time, so that a memory map is never loaded whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from qjax._checks import as_real, check_finite

_CHUNK_VALUES = 1 << 19
_SCRATCH_COLUMNS = 40  # a pass also holds each row's distances to that many centres
_LARGEST_VALUE = 1e100  # squares and their sums stay finite


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """A view of some rows of `x`. Build one with `as_weighted_rows`."""

    x: np.ndarray
    weights: np.ndarray  # for every row of `x`
    members: np.ndarray | None = None  # None stands for all rows

    def __len__(self) -> int:
        return len(self.x if self.members is None else self.members)

    def chunks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Points in float64, with their weights."""
        step = max(_CHUNK_VALUES // (self.x.shape[1] + _SCRATCH_COLUMNS), 16)
        for start in range(0, len(self), step):
            span = slice(start, start + step)
            chosen = span if self.members is None else self.members[span]
            yield np.asarray(self.x[chosen], np.float64), self.weights[chosen]

    def where(self, mask: np.ndarray) -> Self:
        members = np.flatnonzero(mask) if self.members is None else self.members[mask]
        return replace(self, members=members)

    def with_weight(self) -> Self:
        """Leave out the rows of weight zero."""
        return self if self.weights.all() else replace(self, members=np.flatnonzero(self.weights))

    def mean(self) -> np.ndarray:
        return self.means(np.zeros(len(self), np.uint8), np.zeros((1, self.x.shape[1])))[0]

    def means(self, labels: np.ndarray, fallback: np.ndarray) -> np.ndarray:
        """The weighted mean for each label; a label with no weight keeps its `fallback` row."""
        sums, totals, start = np.zeros_like(fallback), np.zeros((len(fallback), 1)), 0
        for points, weights in self.chunks():
            shares = weights * (labels[start : start + len(points)] == np.indices(totals.shape)[0])
            sums += shares @ points
            totals += shares.sum(axis=1, keepdims=True)
            start += len(points)
        return np.divide(sums, totals, out=fallback.copy(), where=totals > 0)

    def distinct(self, most: int) -> np.ndarray:
        """Distinct rows in order of appearance; the search stops once it has `most`."""
        found: list[np.ndarray] = []
        for points, _ in self.chunks():
            for row in found:
                points = points[(points != row).any(axis=1)]
            while len(points) and len(found) < most:
                found.append(points[0].copy())
                points = points[(points != points[0]).any(axis=1)]
            if len(found) == most:
                break
        return np.array(found)

    def nearest(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest centre, and each centre's weighted sum of squared distances."""
        labels, costs = [], np.zeros(len(centers))
        for points, weights in self.chunks():
            labels.append(squared_distances(points, centers).argmin(axis=1).astype(np.int32))
            residuals = points - centers[labels[-1]]
            squares = np.einsum("nd,nd->n", residuals, residuals)
            costs += np.bincount(labels[-1], weights * squares, len(centers))
        return np.concatenate(labels), costs


def as_weighted_rows(x: Any, weights: Any = None) -> WeightedRows:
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


def _as_weights(weights: Any, n_rows: int) -> np.ndarray:
    weights = np.asarray(1.0 if weights is None else weights, np.float64)
    if weights.shape not in [(), (n_rows,)]:
        raise ValueError(f"`weights` must have shape ({n_rows},), got {weights.shape}.")
    check_finite("weights", weights)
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


def assign(x: Any, centers: Any, *, weights: Any = None) -> tuple[np.ndarray, float]:
    """Each row's nearest centre, and the k-means cost: the weighted sum of squared distances.

    >>> qjax.clustering.assign([[0], [1], [10]], [[0], [10]])
    (array([0, 0, 1], dtype=int32), 1.0)
    """
    rows = as_weighted_rows(x, weights)
    labels, costs = rows.nearest(_as_centers(centers, rows))
    return labels, float(costs.sum())


def distances(x: Any, centers: Any) -> np.ndarray:
    """From each row to each centre."""
    rows = as_weighted_rows(x)
    centers = _as_centers(centers, rows)
    return np.concatenate([cdist(points, centers) for points, _ in rows.chunks()])


def _as_centers(centers: Any, rows: WeightedRows) -> np.ndarray:
    centers = np.asarray(as_real("centers", centers), np.float64)
    if centers.shape[1:] != rows.x.shape[1:] or not len(centers):
        raise ValueError(f"`centers` must have shape (k, {rows.x.shape[1]}), got {centers.shape}.")
    return centers
