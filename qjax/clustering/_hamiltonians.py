"""The 2-means Hamiltonians of a coreset. All are maximised, and bit 0 stands for Z = +1.

With W = Σw, T = Σwx, u = ΣwxZ and s = ΣwZ / W, where x is measured from `origin`:

    order 0   ‖u‖²
    order 1   H0 − 2s(u·T)
    order 2   H1 + s²(‖u‖² + ‖T‖²)
    "exact"   ‖u − sT‖² / (1 − s²), and 0 where one side is empty

`origin` defaults to the coreset's weighted mean. The exact H does not depend on it.
"""

import itertools
from collections import defaultdict
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from qjax import qaoa
from qjax._checks import check_choice, check_finite
from qjax._numerics import matmul
from qjax._programs import program
from qjax.qaoa._internal import as_bits, max_search_bits, tiled_argmax
from qjax.simulator._internal import quadratic_table

from ._coresets import Coreset

Order = int | str
PauliTerms = dict[tuple[int, ...], float]

ORDERS = (0, 1, 2, "exact")
_BLOCK_ROWS = 1 << 14


class _Moments(NamedTuple):
    """What every H is built from, in units where W = 1."""

    gram: Any  # w_i x_i · w_j x_j
    pulls: Any  # w_i x_i · T
    shares: Any  # w_i


def _moments(coreset: Coreset, order: Order, origin: ArrayLike | None) -> _Moments:
    check_choice("order", order, ORDERS)
    if origin is None or order == "exact":
        origin = coreset.mean
    elif np.shape(origin) not in [(), coreset.mean.shape]:
        raise ValueError(f"`origin` must have shape {coreset.mean.shape}, got {np.shape(origin)}.")
    check_finite("origin", origin)
    shares = coreset.weights / coreset.weights.sum()
    weighted = shares[:, None] * (coreset.points - origin)
    gram = weighted @ weighted.T
    return _Moments(gram, gram.sum(axis=1), shares)


def _from_side(order: Order, moments: _Moments, square: Any, pull: Any, share: Any) -> Any:
    """H / W² from one side's ‖Σwx‖², Σwx·T and Σw, for NumPy and JAX arrays alike.

    The side must not hold the heaviest point. Then a light side is summed from its own small
    terms, and 1 − share is at least 1/m, so nothing cancels when weights are very unequal.
    """
    if order == "exact":
        return square / (share * (1 - share) + (share == 0))
    total = moments.pulls.sum()
    u_squared, u_dot_total, s = total - 4 * pull + 4 * square, total - 2 * pull, 1 - 2 * share
    terms = [u_squared, -2 * s * u_dot_total, s**2 * (u_squared + total)]
    return sum(terms[: int(order) + 1])


def energies(
    coreset: Coreset, bits: ArrayLike, order: Order = "exact", *, origin: ArrayLike | None = None
) -> np.ndarray:
    """H for each row of bits, in float64. The 2-means cost is Σw‖x − mean‖² − H_exact / W.

    Args:
        coreset: m weighted points.
        bits: (..., m) partitions.
        order: 0, 1, 2 or "exact".
        origin: the (d,) point from which the others are measured; by default their mean.

    Returns:
        (...) energies.

    >>> coreset = qjax.clustering.Coreset([-5, 1, 21], [5, 4, 1])
    >>> qjax.clustering.energies(coreset, [[0, 1, 1], [0, 0, 1]]).round()
    array([2500., 4900.])
    """
    moments, bits = _moments(coreset, order, origin), as_bits(bits, len(coreset))
    side = (bits != bits[..., [moments.shares.argmax()]]).astype(np.float64)
    square = np.sum((side @ moments.gram) * side, axis=-1)
    unit = _from_side(order, moments, square, side @ moments.pulls, side @ moments.shares)
    return unit * coreset.weights.sum() ** 2


def diagonal(
    coreset: Coreset, order: Order = "exact", *, origin: ArrayLike | None = None
) -> np.ndarray:
    """H for every partition.

    Args:
        coreset: m weighted points.
        order: 0, 1, 2 or "exact".
        origin: the (d,) point from which the others are measured; by default their mean.

    Returns:
        (2**m,) energies; point 0 is the most significant bit.
    """
    check_simulable(len(coreset))
    places, n_half = np.arange(len(coreset))[::-1], 1 << (len(coreset) - 1)
    blocks = (np.arange(i, min(i + _BLOCK_ROWS, n_half)) for i in range(0, n_half, _BLOCK_ROWS))
    half = np.concatenate(
        [energies(coreset, block[:, None] >> places & 1, order, origin=origin) for block in blocks]
    )
    return np.concatenate([half, half[::-1]])


def hamiltonian(coreset: Coreset, order: Order, *, origin: ArrayLike | None = None) -> qaoa.Problem:
    """H as a problem for QAOA to maximise.

    Args:
        coreset: m weighted points.
        order: 0, 1, 2 or "exact".
        origin: the (d,) point from which the others are measured; by default their mean.

    Returns:
        An `Ising` problem at orders 0 and 1; a `Diagonal` one at order 2 and for "exact".
    """
    if order in (0, 1):
        form = _quadratic_form(_moments(coreset, order, origin), order)
        return _ising(form * coreset.weights.sum() ** 2)
    return qaoa.Diagonal(diagonal(coreset, order, origin=origin))


def dinkelbach_hamiltonian(coreset: Coreset, threshold: float) -> qaoa.Ising:
    """‖u‖² + threshold·s², which is above `threshold` just where the exact H is.

    Args:
        coreset: m weighted points.
        threshold: the best exact H so far.

    Returns:
        An `Ising` problem on m qubits.
    """
    gram, _, shares = _moments(coreset, 0, None)
    return _ising(gram * coreset.weights.sum() ** 2 + threshold * np.outer(shares, shares))


def pauli_terms(coreset: Coreset, order: int, *, origin: ArrayLike | None = None) -> PauliTerms:
    """H as a sum of products of Z, in the form that `qaoa.Polynomial` takes.

    Args:
        coreset: m weighted points.
        order: 0, 1 or 2.
        origin: the (d,) point from which the others are measured; by default their mean.

    Returns:
        The coefficient of each product, by its qubits; `()` is the constant.
    """
    check_choice("order", order, (0, 1, 2))
    moments = _moments(coreset, order, origin)
    terms = defaultdict(float, _pair_terms(_quadratic_form(moments, order)))
    if order == 2:
        norms = _pair_terms(moments.gram)
        norms[()] += moments.pulls.sum()
        s_squared = _pair_terms(np.outer(moments.shares, moments.shares))
        for (left, a), (right, b) in itertools.product(s_squared.items(), norms.items()):
            terms[tuple(sorted(set(left) ^ set(right)))] += a * b
    scale = coreset.weights.sum() ** 2
    return {qubits: float(value * scale) for qubits, value in terms.items()}


def _quadratic_form(moments: _Moments, order: Order) -> np.ndarray:
    """The symmetric Q for which ZᵀQZ holds the terms of H / W² up to order 1."""
    if order == 0:
        return moments.gram
    cross = np.outer(moments.shares, moments.pulls)
    return moments.gram - cross - cross.T


def _ising(form: np.ndarray) -> qaoa.Ising:
    return qaoa.Ising(2 * np.triu(form, 1), offset=np.trace(form))


def _pair_terms(form: np.ndarray) -> PauliTerms:
    problem = _ising(form)
    pairs = itertools.combinations(range(len(form)), 2)
    return {(): float(problem.offset), **{pair: problem.couplings[pair] for pair in pairs}}


def best_partition(
    coreset: Coreset, order: Order = "exact", *, origin: ArrayLike | None = None
) -> np.ndarray:
    """The two-sided partition with the highest H, by trying all of them in float64.

    Args:
        coreset: m weighted points.
        order: 0, 1, 2 or "exact".
        origin: the (d,) point from which the others are measured; by default their mean.

    Returns:
        (m,) bits, of which the first is 0.
    """
    check_searchable(len(coreset))
    gram, pulls, shares = _moments(coreset, order, origin)
    heavy_first = np.argsort(-shares, kind="stable")
    gram, pulls = gram[np.ix_(heavy_first, heavy_first)], pulls[heavy_first]
    with jax.enable_x64(True):
        found = np.asarray(_search(_Moments(gram, pulls, shares[heavy_first]), order))
    bits = found[np.argsort(heavy_first)]
    return bits ^ bits[0]


@program(static_argnums=(1,))
def _search(moments: _Moments, order: Order) -> Array:
    def table(heads: Array, tails: Array) -> Array:
        heads, tails = heads.astype(moments.gram.dtype), tails.astype(moments.gram.dtype)
        cut = heads.shape[1]

        def sums(values: Array) -> Array:
            return matmul(heads, values[:cut])[:, None] + matmul(tails, values[cut:])

        square = quadratic_table(moments.gram, jnp.zeros_like(moments.pulls), heads, tails)
        share = sums(moments.shares)
        values = _from_side(order, moments, square, sums(moments.pulls), share)
        return jnp.where(share > 0, values, -jnp.inf)

    return tiled_argmax(table, len(moments.shares), first_bit_zero=True)


def check_simulable(size: int) -> None:
    if size > (limit := qaoa.max_qubits()):
        raise ValueError(
            f"A coreset of {size} points is too large to simulate: each point is a qubit, and "
            f"this device holds at most {limit}. Use a smaller coreset."
        )


def check_searchable(size: int) -> None:
    if size < 2:
        raise ValueError(f"A partition needs a coreset of at least 2 points, got {size}.")
    if size > (limit := max_search_bits() + 1):
        raise ValueError(
            f"A coreset of {size} points is too large to search: each point doubles the time, "
            f"and this device takes at most {limit}. Use a smaller coreset."
        )
