"""The whole method: merge equal rows, grow a tree of cuts, and refine its centres."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from qjax import qaoa
from qjax._checks import check_choice, check_count
from qjax._numerics import host_generator
from qjax._threads import one_thread

from ._bisecting import Cutter, CutTree, grow_tree
from ._coresets import METHODS, Coreset
from ._draws import working_sample
from ._refinement import settle, split_and_drop
from ._rows import WeightedRows, as_weighted_rows
from ._splits import Solver, Split, simulated_shots

# A centre fitted to n rows costs about 1/n more than the best, which steps on all rows then mend.
_ROWS_PER_CLUSTER = 1000
_FEWEST_SAMPLED_ROWS = 4000
_MOST_SAMPLED_VALUES = 1 << 25  # 256 MiB
_FEWEST_ROWS_PER_CLUSTER = 40  # whatever the memory, a sample must have rows to cut


@dataclass(frozen=True, eq=False)
class Clustering:
    """What `kmeans` found, and what the cuts alone had reached.

    Attributes:
        centers: (k, d) centres.
        labels: (rows,) the nearest centre of each row.
        cost: the weighted sum of squared distances to those centres.
        unrefined_cost: the same for the leaves of `tree`, before any Lloyd step.
        tree: the first k - 1 cuts.
        splits: the coreset, the bits and the rounds of each of them.
        n_refinement_cuts: the further cuts that refinement made.
    """

    centers: np.ndarray
    labels: np.ndarray
    cost: float
    unrefined_cost: float
    tree: CutTree
    splits: list[Split]
    n_refinement_cuts: int


def max_sampler_calls(
    n_clusters: int, solver: Solver | None = None, sampled_refinement_cuts: int = 0
) -> int:
    """A bound on the sampler calls of `kmeans` or `bisect`, each for `solver.shots` shots.

    Args:
        n_clusters: the number of clusters.
        solver: how each coreset is cut.
        sampled_refinement_cuts: the most cuts of refinement that may use the sampler.

    Returns:
        A number of calls that no run exceeds.
    """
    n_cuts = check_count("n_clusters", n_clusters) - 1
    n_cuts += check_count("sampled_refinement_cuts", sampled_refinement_cuts, 0)
    return n_cuts * (solver or Solver()).max_sampler_calls


def kmeans(
    x: ArrayLike,
    n_clusters: int,
    *,
    key: Array,
    weights: ArrayLike | None = None,
    coreset_size: int = 10,
    coreset_method: str = "microclusters",
    solver: Solver | None = None,
    sampler: qaoa.Sampler | None = None,
    refine: bool = True,
    sampled_refinement_cuts: int = 0,
    lloyd_steps: int = 0,
) -> Clustering:
    """Cluster rows by cutting coresets in two, and refine the result.

    Args:
        x: (rows, d) data, read in chunks.
        n_clusters: the number of clusters, k.
        key: a JAX random key.
        weights: (rows,), by default all 1.
        coreset_size: points in each coreset, and so qubits.
        coreset_method: as in `build_coreset`.
        solver: how each coreset is cut.
        sampler: the source of shots for the first k - 1 cuts; by default the simulator.
        refine: whether Lloyd steps and the split-and-drop loop follow those cuts. The cuts and the
            loop then work on a weighted sample, if there are over about 2,000 rows to a cluster.
        sampled_refinement_cuts: how many of the loop's cuts also use `sampler`.
        lloyd_steps: further Lloyd steps on all rows, at the end.

    Returns:
        The centres and labels, with the cost before and after refinement.
    """
    solver = solver or Solver()
    solver.check_size(coreset_size)
    check_count("n_clusters", n_clusters)
    check_count("lloyd_steps", lloyd_steps, minimum=0)
    check_choice("coreset_method", coreset_method, METHODS)
    check_choice("refine", refine, [True, False])
    if sampler is not None and solver.method == "exact":
        raise ValueError("The exact solver draws no shots, so it cannot use a `sampler`.")
    n_sampled = check_count("sampled_refinement_cuts", sampled_refinement_cuts, 0)
    if n_sampled and (sampler is None or not refine):
        raise ValueError("`sampled_refinement_cuts` needs `refine`, and a sampler or a backend.")
    # Shots have a stream of their own, so that a sampler does not change the first coreset.
    random, shot_random = host_generator(key).spawn(2)
    cutter, simulator = (
        Cutter(coreset_size, coreset_method, solver, random),
        simulated_shots(shot_random),
    )
    sampler = simulator if sampler is None else sampler

    given = as_weighted_rows(x, weights)
    rows, unit = _distinct_rows(given, n_clusters)
    refine = refine and n_clusters > 1
    working = _working_rows(rows, n_clusters, random) if refine else rows
    with one_thread(only="blas"):
        tree, splits = grow_tree(working, n_clusters, cutter, sampler)
    centers = tree.centers[tree.leaves]
    labels, unrefined_costs = given.nearest(centers)

    n_refinement_cuts = 0

    def cut(members: WeightedRows) -> np.ndarray:
        nonlocal n_refinement_cuts
        n_refinement_cuts += 1
        return cutter.cut(members, sampler if n_refinement_cuts <= n_sampled else simulator).centers

    costs = unrefined_costs
    if refine:
        with one_thread(only="blas"):
            refined = split_and_drop(working, centers, cut, random)
        # The loop's centres can lose to the cuts' own, if the sample or rounding misled it.
        for start in (refined, centers):
            centers = settle(rows, start)
            labels, costs = given.nearest(centers)
            if costs.sum() <= unrefined_costs.sum():
                break
    for _ in range(lloyd_steps):
        centers = given.means(labels, centers)
        labels, costs = given.nearest(centers)
    return Clustering(
        centers,
        labels,
        float(costs.sum()),
        float(unrefined_costs.sum()),
        replace(tree, weights=unit * tree.weights, costs=unit * tree.costs),
        [replace(s, coreset=Coreset(s.coreset.points, unit * s.coreset.weights)) for s in splits],
        n_refinement_cuts,
    )


def bisect(
    x: ArrayLike, n_clusters: int, *, key: Array, **options: Any
) -> tuple[np.ndarray, list[Split]]:
    """The cuts of `kmeans` with no refinement: a centre is the mean of one side of a coreset.

    Args:
        x: (rows, d) data, read in chunks.
        n_clusters: the number of clusters, k.
        key: a JAX random key.
        **options: the other arguments of `kmeans`, except `refine`.

    Returns:
        The (k, d) centres, and the k - 1 splits that gave them.
    """
    found = kmeans(x, n_clusters, key=key, refine=False, **options)
    return found.centers, found.splits


def _distinct_rows(given: WeightedRows, n_clusters: int) -> tuple[WeightedRows, float]:
    """Distinct rows of positive weight, and the unit of their weights.

    The heaviest weighs 1, so that repeating every row does not even change the rounding.
    """
    rows = given.with_weight().merged()
    if len(rows) < n_clusters:
        raise ValueError(
            f"n_clusters={n_clusters} needs as many distinct rows of positive weight, but the "
            f"data have {len(rows)} (n_samples={len(given)})."
        )
    unit = float(rows.weights.max())
    return replace(rows, weights=rows.weights / unit), unit


def _working_rows(rows: WeightedRows, n_clusters: int, random: np.random.Generator) -> WeightedRows:
    """All the rows in memory, or a sample if that would at least halve them."""
    wanted = max(_ROWS_PER_CLUSTER * n_clusters, _FEWEST_SAMPLED_ROWS)
    room = max(_MOST_SAMPLED_VALUES // rows.x.shape[1], _FEWEST_ROWS_PER_CLUSTER * n_clusters)
    size = min(wanted, room)
    return (
        rows.loaded() if len(rows) <= 2 * size else working_sample(rows, n_clusters, size, random)
    )
