"""Features and Gram matrices. Each sample is simulated once, however many pairs it is in."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax.simulator import check_fits, on_cpu

from ._arguments import as_weights
from ._base import Kernel, check_kernel, count_rows, take_rows
from ._quantum import FidelityKernel

_FLOATS_IN_A_CHUNK = 1 << 27


def features(kernel: Kernel, params: Any, x: Any) -> Array:
    """(N, D): each term's features in turn, unweighted; `kernel.term_sizes` gives the split."""
    check_kernel(kernel)
    return _features(kernel, kernel.check_params(params), kernel.prepare(x))


@jax.jit
def _features(kernel: Kernel, params: Any, rows: Any) -> Array:
    return Kernel.embed(kernel, params, rows)


def embed_on_host(
    kernel: Kernel, params: Any, rows: Any, *, features: bool = False, keep: Any = slice(None)
) -> np.ndarray:
    """The columns `keep` of `kernel.embed`, or of the `features`. Row counts share one program."""
    embed = _features if features and isinstance(kernel, FidelityKernel) else _embed
    size = max(min(256 if on_cpu() else 4096, _FLOATS_IN_A_CHUNK // kernel.cost(rows)), 1)
    rows, n_rows = jax.device_get(rows), count_rows(rows)
    result = np.empty(0)
    for start in range(0, n_rows, size):
        index = np.minimum(np.arange(start, start + size), n_rows - 1)
        chunk = np.asarray(embed(kernel, params, take_rows(rows, index)))[:, keep]
        result = result if start else np.empty((n_rows, chunk.shape[1]), chunk.dtype)
        result[start : start + size] = chunk[: n_rows - start]
    return result


@jax.jit
def _embed(kernel: Kernel, params: Any, rows: Any) -> Array:
    return kernel.embed(params, rows)


def gram(kernel: Kernel, params: Any, x: Any, x2: Any = None, *, weights: Any = None) -> Array:
    """Kernel values between the rows of `x` and of `x2`, which defaults to `x`.

    `weights`, one for each term, default to uniform and sum to 1.

    >>> kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits=4, depth=2))
    >>> qjax.gram(kernel, kernel.init(jax.random.key(0)), np.eye(4), np.ones((3, 4))).shape
    (4, 3)
    """
    return _gram(kernel, *_checked(kernel, params, x, x2, weights))


def gaussian_gram(
    kernel: Kernel, params: Any, x: Any, x2: Any = None, *, weights: Any = None, gamma: Any = 1.0
) -> Array:
    """exp(-γ Σ λ ‖φ - φ′‖²) over the terms' features φ: for the PQK, Huang et al.'s kernel."""
    return _gaussian_gram(kernel, *_checked(kernel, params, x, x2, weights), gamma)


def _checked(kernel: Kernel, params: Any, x: Any, x2: Any, weights: Any) -> tuple:
    check_kernel(kernel)
    rows, rows2 = kernel.prepare(x), None if x2 is None else kernel.prepare(x2, "x2")
    shape = count_rows(rows), count_rows(rows if x2 is None else rows2)
    check_fits(2 * shape[0] * shape[1], f"A Gram matrix of shape {shape}", "Use fewer rows.")
    return kernel.check_params(params), rows, rows2, as_weights(kernel, weights)


def _embed_both(kernel: Kernel, params: Any, rows: Any, rows2: Any) -> tuple[Array, Array]:
    first = kernel.embed(params, rows)
    return first, first if rows2 is None else kernel.embed(params, rows2)


def compare_all(kernel: Kernel, first: Array, second: Array, weights: Array) -> Array:
    if first is second and isinstance(kernel, FidelityKernel):
        return kernel.compare_within(first, weights)
    one_to_all = jax.vmap(kernel.compare, (None, 0, None))
    return jax.vmap(one_to_all, (0, None, None))(first, second, weights)


def squared_distances(kernel: Kernel, first: Array, second: Array, weights: Array) -> Array:
    """Σ λ ‖φ - φ′‖² between embedded samples."""
    if not isinstance(kernel, FidelityKernel):
        centre = second.mean(axis=0, keepdims=True)  # keeps close samples from cancelling
        first, second = first - centre, second - centre
    norms = jax.vmap(lambda row: kernel.compare(row, row, weights))
    across = compare_all(kernel, first, second, weights)
    return jnp.maximum(norms(first)[:, None] + norms(second)[None] - 2 * across, 0)


@jax.jit
def _gram(kernel: Kernel, params: Any, rows: Any, rows2: Any, weights: Array) -> Array:
    return compare_all(kernel, *_embed_both(kernel, params, rows, rows2), weights)


@jax.jit
def _gaussian_gram(
    kernel: Kernel, params: Any, rows: Any, rows2: Any, weights: Array, gamma: Array
) -> Array:
    embedded = _embed_both(kernel, params, rows, rows2)
    return jnp.exp(-gamma * squared_distances(kernel, *embedded, weights))
