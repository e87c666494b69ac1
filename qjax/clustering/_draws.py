"""Weighted samples of rows: uniform, and by sensitivity (Braverman, Feldman and Lang)."""

from collections.abc import Callable

import numpy as np

from ._rows import WeightedRows, squared_distances

_SEEDINGS = 10
_CENTERS_PER_SEEDING = 4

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
