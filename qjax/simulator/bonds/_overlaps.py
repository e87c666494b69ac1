"""|<ψ|ψ′>|² for all pairs of matrix product states, a tile of pairs at a time.

States are real arrays of shape (rows, sites, 2, 2, left, right), as `Chains` gives them. If `right`
is 1 where `left` is 2, the right bond is a copy of the qubit, and is not written out.
"""

import math
from collections.abc import Callable
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from qjax._device import on_cpu
from qjax._numerics import matmul

from .._route import PairCost
from .._scan import scan
from .._tensors import mix_rows, repeated
from .._tiles import split_rows
from ._planes import Planes

_FLOATS_IN_A_TILE = 1 << 18  # on a CPU, where one step's tensors should stay in the cache
_VECTOR_ROWS = 16


def overlap_cost(shape: tuple[int, ...]) -> PairCost:
    n_sites, _, _, left, right = shape
    flops = n_sites * (64 if right < left else 32 * left**3)
    return PairCost(flops, 2.5e-11 * flops)


def chain_fidelities(first: Array, second: Array | None = None) -> Array:
    """(rows of `first`, rows of `second`). Without `second`, only the upper tiles are computed."""
    other = first if second is None else second
    copies = all(states.shape[-1] < states.shape[-2] for states in (first, other))
    bond = max(first.shape[-2], other.shape[-2])
    most = math.isqrt(_FLOATS_IN_A_TILE * (1 if on_cpu() else 64) // (4 * bond**2))

    def tiled(states: Array) -> Array:
        """(tiles, sites, 2, 2, left, right, rows in a tile)."""
        size = math.ceil(len(states) / math.ceil(len(states) / max(most, _VECTOR_ROWS)))
        size += -size % _VECTOR_ROWS if size > _VECTOR_ROWS else 0
        if not copies:
            states = _with_right_bond(states)
            states = jnp.pad(states, [(0, 0)] * 4 + [(0, bond - states.shape[-1])] * 2)
        return jnp.moveaxis(split_rows(states, size), 1, -1)

    bras = tiled(first)
    kets = bras if second is None else tiled(second)
    tile = _along_copies if copies else _site_by_site
    return _assembled(tile, bras, kets, second is None)[: len(first), : len(other)]


def _with_right_bond(states: Array) -> Array:
    """Write out a right bond that is a copy of the qubit. The last site has none."""
    if states.shape[-1] == states.shape[-2]:
        return states
    copy = np.tile(np.eye(2, dtype=states.dtype), (states.shape[1], 1, 1))
    copy[-1] = [[1, 0], [1, 0]]
    return states * copy[None, :, None, :, None]


def _assembled(tile: Callable, bras: Array, kets: Array, symmetric: bool) -> Array:
    rows, columns = np.indices((len(bras), len(kets)))
    computed = rows <= columns if symmetric else np.ones_like(rows, bool)

    @jax.checkpoint
    def fidelities(pair: tuple[Array, Array]) -> Array:
        return jnp.sum(tile(bras[pair[0]], kets[pair[1]]) ** 2, axis=0)

    tiles = lax.map(fidelities, (rows[computed], columns[computed]))
    number = np.maximum(np.cumsum(computed).reshape(rows.shape) - 1, 0)
    matrix = tiles[number].swapaxes(1, 2).reshape(len(bras) * bras.shape[-1], -1)
    return jnp.triu(matrix) + jnp.triu(matrix, 1).T if symmetric else matrix


def _joined(earlier: Array, later: Array) -> Array:
    """Two neighbouring sites as one. Each is (..., 2, values, left, right)."""
    (a, b), (c, d) = (jnp.moveaxis(part, -4, 0) for part in (earlier, later))

    def times(left: Array, right: Array) -> Array:
        terms = (
            left[..., :, None, :, at, None] * right[..., None, :, None, at, :]
            for at in range(left.shape[-1])
        )
        product = reduce(jnp.add, terms)
        return product.reshape(*product.shape[:-4], -1, *product.shape[-2:])

    return jnp.stack([times(a, c) - times(b, d), times(a, d) + times(b, c)], -4)


def _as_real_matrices(site: Array, sign: int) -> Array:
    """(part out, part in, ...): multiplying by the site, or for a `sign` of -1 its conjugate."""
    real, imag = site[:, 0], sign * site[:, 1]
    return jnp.stack([jnp.stack([real, -imag], 1), jnp.stack([imag, real], 1)], 1)


def _site_by_site(bras: Array, kets: Array) -> Array:
    """(2, bras, kets), by taking in each site's ket and then its bra.

    In the subscripts, a and s are a bra's row and a ket's; l, r and m, n their bonds; p the qubit;
    and c, d, e real or imaginary parts.
    """
    n_sites, _, _, bond, _, n_bras = bras.shape
    n_kets = kets.shape[-1]
    kets = jnp.einsum("tdcpmns->tndpmcs", _as_real_matrices(kets, 1)).reshape(
        n_sites, -1, 2 * bond, n_kets
    )
    bras = jnp.einsum("tedplra->tareldp", _as_real_matrices(bras, -1)).reshape(
        n_sites, n_bras, 2 * bond, -1
    )

    def advance(edge: Array, site: tuple[Array, Array]) -> tuple[Array, None]:
        half = mix_rows(site[1], edge.swapaxes(1, 2).reshape(-1, 2 * bond, n_kets))
        half = half.reshape(n_bras, bond, bond, 4, n_kets).swapaxes(1, 2)
        # A product for each n leaves the kets an axis of their own, which a CPU needs to vectorise.
        whole = matmul(repeated(site[0], 1, bond), half.reshape(n_bras, bond, -1, n_kets))
        return whole.reshape(edge.shape), None

    start = (
        jnp.zeros((n_bras, bond, bond, 2, n_kets), bras.dtype).at[:, 0, 0, 0].set(1)
    )  # a m l c s
    return scan(advance, start, (bras, kets))[0][:, 0, 0].swapaxes(0, 1)


def _along_copies(bras: Array, kets: Array) -> Array:
    """(2, bras, kets). Each bond is a copy of a qubit, so a pair's edge is two complex numbers."""

    def advance(edge: tuple[Array, Array], sites: tuple[Array, Array]) -> tuple[tuple, None]:
        bra, ket = sites[0][:, :, :, 0, :, None], sites[1][:, :, :, 0, None]
        first, second = (
            Planes(bra[0, :, left], -bra[1, :, left])
            * Planes(ket[0, :, left], ket[1, :, left])
            * Planes(edge[0][left, None], edge[1][left, None])
            for left in (0, 1)
        )
        total = first + second
        return (total.real, total.imag), None

    zeros = jnp.zeros((2, bras.shape[-1], kets.shape[-1]), bras.dtype)
    return jnp.stack(scan(advance, (zeros.at[0].set(1), zeros), (bras, kets))[0]).sum(axis=1)


def chain_amplitudes(states: Array, qubit_of_site: list[int]) -> Array:
    """(rows, 2 * 2**n), real parts first, with qubit 0 most significant."""
    sites = jnp.moveaxis(_with_right_bond(states), 1, 0)
    whole = reduce(_joined, sites[1:], sites[0][..., :1, :])[..., 0, 0]
    tensor = whole.reshape(len(states), *(2,) * (1 + len(sites)))
    return tensor.transpose(0, 1, *2 + np.argsort(qubit_of_site)).reshape(len(states), -1)
