"""Any number of clusters, by cutting the costliest cluster in two again and again."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qjax import qaoa

from ._coresets import Coreset, summarize
from ._rows import WeightedRows
from ._splits import Solver, Split, split_coreset


@dataclass(frozen=True, eq=False)
class CutTree:
    """The cuts that made k clusters. Node 0 holds all rows; cut i makes nodes 2i + 1 and 2i + 2.

    Attributes:
        parents: (k - 1,) the node that each cut divided.
        centers: (2k - 1, d) each node's centre.
        weights: (2k - 1,) the total weight of its rows, which is their number by default.
        costs: (2k - 1,) their weighted sum of squared distances to that centre.
    """

    parents: np.ndarray
    centers: np.ndarray
    weights: np.ndarray
    costs: np.ndarray

    @property
    def leaves(self) -> list[int]:
        """The nodes that were not cut, in the order of the clusters."""
        leaves = [0]
        for cut, parent in enumerate(self.parents):
            place = leaves.index(parent)
            leaves[place : place + 1] = [2 * cut + 1, 2 * cut + 2]
        return leaves


class Cutter(NamedTuple):
    """Cuts rows in two, each time on a fresh coreset."""

    coreset_size: int
    coreset_method: str
    solver: Solver
    random: np.random.Generator

    def cut(self, rows: WeightedRows, sampler: qaoa.Sampler) -> Split:
        coreset = summarize(rows, self.coreset_size, self.coreset_method, self.random)
        return split_coreset(_divisible(coreset, rows), self.solver, sampler=sampler)


def grow_tree(
    rows: WeightedRows, n_clusters: int, cutter: Cutter, sampler: qaoa.Sampler
) -> tuple[CutTree, list[Split]]:
    """`rows` must all differ, and be at least `n_clusters` in number."""
    centers, weights = [rows.mean()], [rows.member_weights().sum()]
    costs = list(rows.nearest(np.stack(centers))[1])
    leaves, parents, splits = {0: rows}, [], []
    while len(leaves) < n_clusters:
        # A single row can have a cost, as its centre came from a coreset.
        parents.append(max((n for n in leaves if len(leaves[n]) > 1), key=costs.__getitem__))
        members = leaves.pop(parents[-1])
        splits.append(cutter.cut(members, sampler))
        halves = splits[-1].centers
        sides, side_costs = members.nearest(halves)
        leaves |= {len(centers) + side: members.where(sides == side) for side in range(2)}
        centers.extend(halves)
        weights.extend(np.bincount(sides, members.member_weights(), 2))
        costs.extend(side_costs)
    tree = CutTree(np.array(parents, int), np.stack(centers), np.array(weights), np.array(costs))
    return tree, splits


def _divisible(coreset: Coreset, rows: WeightedRows) -> Coreset:
    """A sample can draw one row every time; then another row joins it."""
    if (coreset.points != coreset.points[0]).any():
        return coreset
    drawn, first_rows = coreset.points[0], next(rows.chunks())[0]
    other = next(row for row in first_rows if (row != drawn).any())
    total = coreset.weights.sum()
    return Coreset(np.stack([drawn, other]), np.array([total, total / len(rows)]))
