"""The weight step: minimise vᵀMv - 2vᵀa over v ≥ 0, and normalise."""

import warnings

import numpy as np
import qpsolvers
from jax import Array
from jax.typing import ArrayLike
from scipy import linalg, sparse

from qjax._numerics import as_working, real_dtype
from qjax.kernels import CircuitKernel, Kernel, Overlaps
from qjax.kernels._internal import (
    Devices,
    as_mesh,
    as_targets,
    checked_inputs,
    count_rows,
    overlaps,
    shard_rows,
)
from qjax.simulator import States

_FIRST_TERMS = 32
_NEGLIGIBLE = 1e-7  # against a problem scaled to size 1


def solve_weights[KernelParams](
    kernel: Kernel[KernelParams],
    params: KernelParams,
    x: ArrayLike | States,
    y: ArrayLike,
    *,
    centered: bool = True,
    devices: Devices = None,
) -> Array:
    """The weights, summing to 1, that give the best alignment for these parameters.

    Of identical terms, the one with the smallest cone gets the weight. If no term aligns at
    all, the weights are uniform.

    Args:
        kernel: any kernel.
        params: its parameters, as from `kernel.init(key)`.
        x: (N, columns), or `States`.
        y: numbers, (N,) or (N, c).
        centered: whether features and targets lose their means first.
        devices: as in `alignment`.

    Returns:
        The weights, (terms,).
    """
    (params, rows), mesh = checked_inputs(kernel, params, x), as_mesh(devices)
    targets = as_targets(y, count_rows(rows), centered)
    rows = shard_rows(rows, mesh)
    return as_working(best_weights(kernel, overlaps(kernel, params, rows, targets, centered, mesh)))


def best_weights(kernel: Kernel, problem: Overlaps) -> np.ndarray:
    norms = np.sqrt(np.diagonal(problem.between))
    terms = np.flatnonzero(norms)
    gains = problem.with_target[terms] / norms[terms]
    if not gains.any():
        return np.full(kernel.n_terms, 1 / kernel.n_terms)
    gains /= gains.max()
    cosines = problem.between[np.ix_(terms, terms)] / np.outer(norms[terms], norms[terms])

    tie = 16 * np.finfo(real_dtype()).eps
    stands_in = (cosines > 1 - tie) & (gains[:, None] > gains - tie)
    np.fill_diagonal(stands_in, False)
    tied = np.flatnonzero(stands_in.any(axis=0) | stands_in.any(axis=1))
    tied = tied[sorted(range(len(tied)), key=lambda at: _size(kernel, int(terms[tied[at]])))]
    replaced = tied[np.triu(stands_in[np.ix_(tied, tied)]).any(axis=0)]
    distinct = np.setdiff1d(np.arange(len(terms)), replaced)
    solution = solve_on_working_set(cosines[np.ix_(distinct, distinct)], gains[distinct])
    weights = np.zeros(kernel.n_terms)
    weights[terms[distinct]] = solution / norms[terms[distinct]]
    return weights / weights.sum()


def _size(kernel: Kernel, term: int) -> tuple[int, ...]:
    if isinstance(kernel, CircuitKernel):
        cone = kernel.cone(term)
        return cone.width, len(cone.encodings)
    return (kernel.term_sizes[term],)


def solve_on_working_set(matrix: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """OSQP is slow on large dense problems, so it sees only the terms that can help."""
    solution, tried = np.zeros(len(gains)), np.zeros(len(gains), bool)
    while True:
        slopes = np.where(tried, 0, gains - matrix @ solution)
        best = np.argsort(-slopes, kind="stable")[: max(_FIRST_TERMS, tried.sum() // 2)]
        if not len(new := best[slopes[best] > _NEGLIGIBLE]):
            return solution
        tried[new] = True
        solution[tried] = _solve_nonnegative(matrix[np.ix_(tried, tried)], gains[tried])


def _solve_nonnegative(matrix: np.ndarray, gains: np.ndarray) -> np.ndarray:
    # Rounding can leave a singular matrix slightly indefinite, which OSQP refuses.
    ridge = max(-np.linalg.eigvalsh(matrix)[0], 0) * np.eye(len(gains))
    # One more variable rests on its bound: with none there, OSQP prints to standard output.
    # OSQP announces that a failure will raise; only the newest qpsolvers can pass on the choice.
    with warnings.catch_warnings(action="ignore", category=PendingDeprecationWarning):
        solution = qpsolvers.solve_qp(
            sparse.csc_matrix(linalg.block_diag(matrix + ridge, 1)),
            np.append(-gains, 1),
            lb=np.zeros(len(gains) + 1),
            solver="osqp",
            eps_abs=_NEGLIGIBLE / 10,
            eps_rel=_NEGLIGIBLE / 10,
            max_iter=200_000,
            polishing=True,
        )
    if solution is None:
        raise RuntimeError(f"OSQP did not solve the weight problem on {len(gains)} terms.")
    return np.where(solution > 10 * _NEGLIGIBLE, solution, 0)[:-1]
