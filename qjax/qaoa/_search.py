"""Exhaustive search over bit strings, one tile at a time."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._device import on_cpu
from qjax._programs import program
from qjax.simulator._internal import index_bits

from ._problems import Diagonal, Ising, Polynomial, Problem, check_problem, in_float64


def max_search_bits() -> int:
    """Time, not memory, limits the search: each bit doubles it."""
    return 35 if on_cpu() else 43


def brute_force(problem: Problem, *, maximize: bool = True) -> np.ndarray:
    """The best bit string, by trying all of them in float64, a tile at a time.

    Args:
        problem: the Hamiltonian H, on m qubits.
        maximize: whether to look for the highest H, or the lowest.

    Returns:
        (m,) bits.

    >>> qjax.qaoa.brute_force(qjax.qaoa.Ising([[0, -1], [0, 0]], fields=[-1, 0]))
    array([1, 0], dtype=uint8)
    """
    check_problem(problem)
    problem = in_float64(problem)
    if isinstance(problem, Diagonal):
        best = problem.values.argmax() if maximize else problem.values.argmin()
        return np.array(np.unravel_index(best, (2,) * problem.n_qubits), np.uint8)
    limit = max_search_bits() + problem.flip_symmetric
    if problem.n_qubits > limit:
        raise ValueError(
            f"{problem.n_qubits} variables are too many for an exhaustive search: this device "
            f"takes at most {limit}."
        )
    if isinstance(problem, Polynomial) and problem.degree <= 2:
        problem = problem.ising()
    # Float32 cannot tell the best bits from the next where penalties dwarf the objective.
    with jax.enable_x64(True):
        return np.asarray(_search(problem if maximize else jax.tree.map(np.negative, problem)))


@program()
def _search(problem: Ising | Polynomial) -> Array:
    return tiled_argmax(problem.table, problem.n_qubits, first_bit_zero=problem.flip_symmetric)


def tiled_argmax(
    table: Callable[[Array, Array], Array], n_bits: int, *, first_bit_zero: bool
) -> Array:
    """The best bit string, where `table(heads, tails)` scores every head joined to every tail.

    Heads and tails are counted apart, so no index needs more than 31 bits.
    """
    most_rows, most_columns = (7, 10) if on_cpu() else (13, 14)
    n_free = n_bits - first_bit_zero
    column_bits = min(n_free // 2, most_columns)
    row_bits = min(n_free - column_bits, most_rows)
    tails = index_bits(jnp.arange(1 << column_bits), column_bits)
    head_bits = partial(index_bits, width=n_bits - column_bits)

    def heads_of(tile: Array) -> Array:
        return head_bits((tile << row_bits) + jnp.arange(1 << row_bits))

    # A maximum is cheaper than its position, which only the winning tile needs.
    tiles = jnp.arange(1 << (n_free - column_bits - row_bits))
    heads = heads_of(jax.lax.map(lambda tile: table(heads_of(tile), tails).max(), tiles).argmax())
    scores = table(heads, tails)
    row, column = jnp.unravel_index(scores.argmax(), scores.shape)
    return jnp.concatenate([heads[row], tails[column]]).astype(jnp.uint8)
