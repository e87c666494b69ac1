"""Familiar problems in Ising form."""

from __future__ import annotations

from typing import TYPE_CHECKING

import jax.numpy as jnp
import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from qjax._checks import is_traced

from ._inputs import as_floats
from ._problems import Ising, as_square, check_triangles, upper_triangle

if TYPE_CHECKING:
    import networkx as nx


def maxcut(graph: nx.Graph | ArrayLike | scipy.sparse.sparray) -> Ising:
    """The problem whose energy is the weight of a cut; maximise it.

    Args:
        graph: an undirected networkx graph, whose edges have their "weight" or else 1; or its
            (m, m) matrix, dense or SciPy sparse, symmetric or triangular. Parallel edges add up.
            A loop is never cut, so it adds nothing.

    Returns:
        An `Ising` problem in which bit i is the side of node i, in the order of `graph.nodes`.

    >>> qjax.qaoa.maxcut([[0, 8, 2], [0, 0, 1], [0, 0, 0]]).energies([[0, 1, 1], [0, 0, 1]])
    array([10.,  3.])
    """
    matrix = as_square("graph", _adjacency(graph) if hasattr(graph, "is_directed") else graph)
    above, below = upper_triangle(matrix), upper_triangle(matrix.T)
    if is_traced(matrix):
        weights = jnp.where(above.any(), above, below)
    elif abs(above).max():
        check_triangles("graph", matrix)
        weights = above
    else:
        weights = below
    return Ising(-weights / 2, offset=weights.sum() / 2)


def qubo(matrix: ArrayLike | scipy.sparse.sparray) -> Ising:
    """The problem whose energy is bᵀQb for bits b. Pass `maximize=False` to minimise it.

    Args:
        matrix: Q, (m, m), dense or SciPy sparse. Every entry counts, on both sides of the diagonal.

    Returns:
        An `Ising` problem with the same energy for every bit string.

    >>> problem = qjax.qaoa.qubo([[-5, 2, 4, 0], [2, -3, 1, 0], [4, 1, -8, 5], [0, 0, 5, -6]])
    >>> bits = qjax.qaoa.brute_force(problem, maximize=False)
    >>> bits.tolist(), float(problem.energies(bits))
    ([1, 0, 0, 1], -11.0)
    """
    matrix = as_square("matrix", matrix)
    both_sides = matrix + matrix.T
    # With b = (1 - Z) / 2, each entry is Q_ij (1 - Z_i - Z_j + Z_i Z_j) / 4, and Z_i Z_i = 1.
    offset = (matrix.sum() + matrix.diagonal().sum()) / 4
    return Ising(upper_triangle(both_sides) / 4, -both_sides.sum(axis=1) / 4, offset)


def _adjacency(graph: nx.Graph) -> scipy.sparse.coo_array:
    if graph.is_directed():
        raise ValueError("`graph` must be undirected; `graph.to_undirected()` makes it so.")
    place = {node: number for number, node in enumerate(graph.nodes)}
    edges = list(graph.edges(data="weight", default=1))
    weights = as_floats("graph", [weight for *_, weight in edges])
    ends = np.sort(np.array([(place[u], place[v]) for u, v, _ in edges], int).reshape(-1, 2))
    return scipy.sparse.coo_array((weights, tuple(ends.T)), (len(place),) * 2)
