"""Improving k centres: Lloyd steps, and a loop that cuts some clusters and drops as many centres.

The loop follows Fritzke's breathing k-means (arXiv:2006.15666), with coreset cuts for its splits.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from ._rows import WeightedRows

_MOST_CUTS_AT_ONCE = 5
_MANY_CLUSTERS = 16
_LEAST_GAIN = 1e-4  # the share of the cost below which a change is not worth another turn
_MOST_PASSES = 30  # over rows that are not in memory; a few suffice after a sample's Lloyd steps


class _Centers(NamedTuple):
    centers: np.ndarray
    cost: float


def split_and_drop(
    rows: WeightedRows,
    start: np.ndarray,
    cut: Callable[[WeightedRows], np.ndarray],
    random: np.random.Generator,
) -> np.ndarray:
    """Centres that cost `rows` no more, each in the place of the one in `start` that it is near.

    `rows` are in memory and all differ. `cut` gives two centres for some of them.
    """
    known_cuts: dict[bytes, np.ndarray] = {}  # most clusters outlast a turn unchanged

    def halves(mask: np.ndarray) -> np.ndarray:
        if (members := np.flatnonzero(mask).tobytes()) not in known_cuts:
            known_cuts[members] = cut(rows.where(mask))
        return known_cuts[members]

    best = latest = _lloyd(rows, start, rows.nearest(start)[1].sum())
    most = min(_MOST_CUTS_AT_ONCE, len(start), len(rows) - len(start))
    # Each entry lasts until a turn fails to improve. None stands for a random choice of clusters.
    turns = [*range(most, 0, -1), *[None] * _n_random_turns(len(start))] if most else []
    while turns and best.cost:
        labels, costs = rows.nearest(latest.centers)
        divisible = np.flatnonzero(np.bincount(labels) > 1)
        if turns[0] is None:
            chosen = random.permutation(divisible)[: random.integers(most) + 1]
        else:
            chosen = divisible[np.argsort(-costs[divisible], kind="stable")[: turns[0]]]
        kept = np.delete(latest.centers, chosen, axis=0)
        more = np.concatenate([kept, *(halves(labels == cluster) for cluster in chosen)])
        fewer = _drop(rows, _lloyd(rows, more, best.cost).centers, len(chosen))
        latest = _lloyd(rows, fewer, best.cost)
        if latest.cost < best.cost * (1 - _LEAST_GAIN):
            best = latest
        else:
            turns.pop(0)
    centers = _lloyd(rows, best.centers, 0).centers
    return centers[linear_sum_assignment(cdist(start, centers))[1]]


def _n_random_turns(n_clusters: int) -> int:
    """With few clusters, cutting only the costliest tries too few arrangements to match restarts.

    Two or three clusters have few others to try, and with many the costliest are enough.
    """
    return max(min(2 * n_clusters, _MANY_CLUSTERS - n_clusters), 0)


def settle(rows: WeightedRows, centers: np.ndarray) -> np.ndarray:
    """Lloyd steps that read the rows in chunks, until one gains next to nothing."""
    for _ in range(_MOST_PASSES):
        labels, costs = rows.nearest(centers)
        before, centers = centers, rows.means(labels, centers)
        moves = np.sum((centers - before) ** 2, axis=1)
        if (
            np.bincount(labels, rows.member_weights(), len(moves)) @ moves
            <= _LEAST_GAIN * costs.sum()
        ):
            break
    return centers


def _lloyd(rows: WeightedRows, centers: np.ndarray, cost: float) -> _Centers:
    """Lloyd steps in memory, until the centres' moves are negligible beside `cost`."""
    # scikit-learn compares the summed squared moves with `tol` times a column's mean variance.
    moves = _LEAST_GAIN * cost / rows.weights.sum()
    tol = moves / rows.x.var(axis=0).mean()
    kmeans = KMeans(len(centers), init=centers, n_init=1, tol=tol)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # an empty cluster
        kmeans.fit(rows.x, sample_weight=rows.weights)
    return _Centers(kmeans.cluster_centers_, kmeans.inertia_)


def _drop(rows: WeightedRows, centers: np.ndarray, count: int) -> np.ndarray:
    """Drop centres one at a time, each the one whose loss raises the cost least."""
    labels, squares = rows.ranked(centers, 2)
    for _ in range(count):
        rises = np.bincount(labels[0], rows.weights * (squares[1] - squares[0]), len(centers))
        centers = np.delete(centers, dropped := rises.argmin(), axis=0)
        affected = (labels == dropped).any(axis=0)
        labels -= labels > dropped
        labels[:, affected], squares[:, affected] = rows.where(affected).ranked(centers, 2)
    return centers
