"""Weighted samples of rows: uniform, and by sensitivity (Braverman, Feldman and Lang)."""

from collections.abc import Callable

import numpy as np
from sklearn.cluster import kmeans_plusplus

from ._rows import WeightedRows, squared_distances

_SEEDINGS = 10
_CENTERS_PER_SEEDING = 4
_SEEDING_ROWS_PER_CLUSTER = 50  # a cluster that these miss is far from every seed, and so is drawn

Sample = tuple[np.ndarray, np.ndarray]  # points, and weights whose sum estimates the rows' total


def uniform_sample(rows: WeightedRows, size: int, random: np.random.Generator) -> Sample:
    points, weights = _draw(rows, lambda points: np.ones((1, len(points))), size, random)
    return points[0], weights[0]


def sensitivity_sample(rows: WeightedRows, size: int, random: np.random.Generator) -> Sample:
    """Half the draws go by squared distance to a rough clustering, and half evenly to its cells."""
    centers, cell_weights, cost = _rough_clustering(rows, random)
    n_cells = np.count_nonzero(cell_weights)
    per_cell = 1 / (n_cells * np.where(cell_weights > 0, cell_weights, np.inf))

    def sensitivity(points: np.ndarray) -> np.ndarray:
        squares = squared_distances(points, centers)
        return (squares.min(axis=1) / (cost or np.inf) + per_cell[squares.argmin(axis=1)])[None]

    points, weights = _draw(rows, sensitivity, size, random)
    return points[0], weights[0]


def working_sample(
    rows: WeightedRows, n_clusters: int, size: int, random: np.random.Generator
) -> WeightedRows:
    """About `size` distinct rows in memory, weighted to estimate the cost of any k centres.

    It is a sensitivity sample too, but with a seed for each cluster and only one pass.
    """
    weights = rows.member_weights()
    few = rows.where(_chosen(weights, _SEEDING_ROWS_PER_CLUSTER * n_clusters, random)[0]).loaded()
    seeds = kmeans_plusplus(
        few.x - few.x[0], min(n_clusters, len(few)), random_state=random.integers(2**31)
    )[1]
    (cells,), (squares,) = rows.ranked(few.x[seeds], 1)
    by_distance = squares / (weights @ squares or 1)
    by_cell = 1 / (len(seeds) * np.bincount(cells, weights)[cells])
    mask, chances = _chosen(weights * (by_distance + by_cell), size, random)
    sample = rows.where(mask).loaded()
    return WeightedRows(sample.x, sample.weights / chances[mask])


def _chosen(
    mass: np.ndarray, size: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A mask that keeps each row by a coin of its own, and the chances of those coins.

    Half of `size` is spread evenly, so that a few rows of great mass cannot take all the draws.
    """
    chances = np.minimum(size / 2 * (mass / mass.sum() + 1 / len(mass)), 1)
    return random.random(len(mass)) < chances, chances


def _rough_clustering(
    rows: WeightedRows, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, float]:
    """The best of several D² seedings, which share each pass: centres, cell weights and cost."""
    seedings = uniform_sample(rows, _SEEDINGS, random)[0][None]  # (centre, seeding, column)

    def gaps(points: np.ndarray) -> np.ndarray:
        squares = squared_distances(points, seedings.reshape(-1, points.shape[1]))
        return squares.T.copy().reshape(len(seedings), _SEEDINGS, -1).min(axis=0)

    while len(seedings) < _CENTERS_PER_SEEDING:
        seedings = np.concatenate([seedings, _draw(rows, gaps, 1, random)[0].swapaxes(0, 1)])
    costs = np.sum([gaps(points) @ weights for points, weights in rows.chunks()], axis=0)
    centers = seedings[:, costs.argmin()]
    cell_weights = np.zeros(len(centers))
    for points, weights in rows.chunks():
        cells = squared_distances(points, centers).argmin(axis=1)
        cell_weights += np.bincount(cells, weights, len(centers))
    return centers, cell_weights, float(costs.min())


def _draw(
    rows: WeightedRows,
    score: Callable[[np.ndarray], np.ndarray],
    size: int,
    random: np.random.Generator,
) -> Sample:
    """For each row of `score(points)`, draw with replacement by weight × score, in one pass.

    Each chunk takes over each draw with probability its share of the mass seen so far.
    """
    for number, (points, weights) in enumerate(rows.chunks()):
        scores = score(points)
        if number == 0:
            drawn = np.tile(points[0], (len(scores), size, 1))
            drawn_scores, totals = np.ones((len(scores), size)), np.zeros(len(scores))
        for stream, running in enumerate(np.cumsum(scores * weights, axis=1)):
            totals[stream] += running[-1]
            targets = random.random(size) * totals[stream]
            taken = targets < running[-1]
            picks = np.searchsorted(running, targets[taken], side="right")
            drawn[stream, taken], drawn_scores[stream, taken] = points[picks], scores[stream, picks]
    return drawn, totals[:, None] / (size * drawn_scores)
