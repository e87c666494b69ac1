"""Any number of clusters, by cutting the costliest cluster in two again and again."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from qjax import qaoa
from qjax._checks import check_choice, check_count, check_key

from ._coresets import METHODS, Coreset, summarize
from ._rows import WeightedRows, as_weighted_rows
from ._splits import Solver, Split, split_coreset


class _Cluster(NamedTuple):
    rows: WeightedRows
    center: np.ndarray
    cost: float


def max_sampler_calls(n_clusters: int, solver: Solver | None = None) -> int:
    """No run of `bisect` calls its sampler more often; each call asks for `solver.shots`."""
    return (check_count("n_clusters", n_clusters) - 1) * (solver or Solver()).max_sampler_calls


def bisect(
    x: Any,
    n_clusters: int,
    *,
    key: Array,
    weights: Any = None,
    coreset_size: int = 10,
    coreset_method: str = "microclusters",
    solver: Solver | None = None,
    sampler: qaoa.Sampler | None = None,
    lloyd_steps: int = 0,
) -> tuple[np.ndarray, list[Split]]:
    """The (n_clusters, d) centres, and the splits that gave them, each on a fresh coreset.

    A centre is the mean of one side of a coreset, unless `lloyd_steps` then moves it.
    """
    check_key(key)
    solver = solver or Solver()
    solver.check_size(coreset_size)
    check_count("n_clusters", n_clusters)
    check_count("lloyd_steps", lloyd_steps, minimum=0)
    check_choice("coreset_method", coreset_method, METHODS)
    if sampler is not None and solver.method == "exact":
        raise ValueError("The exact solver draws no shots, so it cannot use a `sampler`.")
    rows = as_weighted_rows(x, weights).with_weight()
    if (n_distinct := len(rows.distinct(n_clusters))) < n_clusters:
        raise ValueError(
            f"n_clusters={n_clusters} needs as many distinct rows of positive weight, but the "
            f"data have {n_distinct} (n_samples={len(rows.x)})."
        )

    clusters, splits = [_Cluster(rows, rows.mean(), 0.0)], []
    while len(clusters) < n_clusters:
        place = _costliest_divisible(clusters)
        members = clusters[place].rows
        key, coreset_key, shot_key = jax.random.split(key, 3)
        coreset = _divisible(summarize(members, coreset_size, coreset_method, coreset_key), members)
        splits.append(split_coreset(coreset, solver, key=shot_key, sampler=sampler))
        centers = splits[-1].centers
        sides, costs = members.nearest(centers)
        halves = [_Cluster(members.where(sides == i), centers[i], costs[i]) for i in range(2)]
        clusters[place : place + 1] = halves

    centers = np.stack([cluster.center for cluster in clusters])
    for _ in range(lloyd_steps):
        centers = rows.means(rows.nearest(centers)[0], centers)
    return centers, splits


def _costliest_divisible(clusters: list[_Cluster]) -> int:
    # A cluster of copies of one row can have a cost, as its centre came from a coreset.
    by_cost = sorted(range(len(clusters)), key=lambda place: -clusters[place].cost)
    return next(place for place in by_cost if len(clusters[place].rows.distinct(2)) == 2)


def _divisible(coreset: Coreset, rows: WeightedRows) -> Coreset:
    """A sample can draw one row every time; then two distinct rows stand in for it."""
    if (coreset.points != coreset.points[0]).any():
        return coreset
    drawn = coreset.points[0]
    other = next(row for row in rows.distinct(2) if (row != drawn).any())
    total = coreset.weights.sum()
    return Coreset(np.stack([drawn, other]), np.array([total, total / len(rows)]))
