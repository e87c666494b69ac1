"""Features and Gram matrices. Each sample is simulated once, however many pairs it is in."""

from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from qjax._checks import as_real, is_traced
from qjax._device import on_cpu
from qjax._programs import pad_rows, padded_count, program, unpadded
from qjax._progress import progress_bar
from qjax.simulator import States
from qjax.simulator._internal import check_fits, on_padded_rows, pair_cost

from ._arguments import as_weights
from ._base import Kernel, checked_inputs, count_rows, take_rows

_FLOATS_IN_A_CHUNK = 1 << 27
# Longer work runs in pieces from the host, with a progress bar, and can be interrupted.
_LONG_SECONDS = 10.0
_SECONDS_IN_A_PIECE = 2.0


def features[KernelParams](
    kernel: Kernel[KernelParams], params: KernelParams, x: ArrayLike | States
) -> Array:
    """Each term's features in turn, unweighted.

    Args:
        kernel: any kernel.
        params: its parameters, as from `kernel.init(key)`.
        x: (N, columns), or `States`.

    Returns:
        (N, D), where `kernel.term_sizes` gives the split of D.
    """
    params, rows = checked_inputs(kernel, params, x)
    cost = kernel.cost(rows)
    if not is_traced(params, rows) and _is_long(count_rows(rows) * cost.seconds):
        return jax.device_put(embed_on_host(kernel, params, rows, features=True))
    return on_padded_rows(lambda rows: _features(kernel, params, rows), params, rows, cost)


def _is_long(seconds: float) -> bool:
    return seconds > _LONG_SECONDS * (1 if on_cpu() else 100)


@program()
def _features[KernelParams](kernel: Kernel[KernelParams], params: KernelParams, rows: Any) -> Array:
    return Kernel.embed(kernel, params, rows)


@program()
def _embed[KernelParams](kernel: Kernel[KernelParams], params: KernelParams, rows: Any) -> Array:
    return kernel.embed(params, rows)


def embed_on_host[KernelParams](
    kernel: Kernel[KernelParams],
    params: KernelParams,
    rows: Any,
    *,
    features: bool = False,
    keep: Any = slice(None),
) -> np.ndarray:
    """The columns `keep` of `kernel.embed`, or of the `features`. Row counts share one program."""
    embed = _features if features and not kernel.embeds_features else _embed
    cost, n_rows = kernel.cost(rows), count_rows(rows)
    most = min(_FLOATS_IN_A_CHUNK // cost.floats, max(int(_SECONDS_IN_A_PIECE / cost.seconds), 16))
    size = max(min(256, most) if on_cpu() else min(4096, _FLOATS_IN_A_CHUNK // cost.floats), 1)
    rows, result = jax.device_get(rows), np.empty(0)
    with progress_bar(_is_long(n_rows * cost.seconds), n_rows, "rows") as bar:
        for start in range(0, n_rows, size):
            index = np.minimum(np.arange(start, start + size), n_rows - 1)
            chunk = np.asarray(embed(kernel, params, take_rows(rows, index)))[
                : n_rows - start, keep
            ]
            result = result if start else np.empty((n_rows, *chunk.shape[1:]), chunk.dtype)
            result[start : start + size] = chunk
            bar.update(len(chunk))
    return result


def gram[KernelParams](
    kernel: Kernel[KernelParams],
    params: KernelParams,
    x: ArrayLike | States,
    x2: ArrayLike | States | None = None,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """Kernel values between two sets of rows. On shadows they are unbiased, on the diagonal too.

    Args:
        kernel: any kernel.
        params: its parameters, as from `kernel.init(key)`.
        x: (N, columns), or `States`.
        x2: (M, columns), or `States`. The default is `x`.
        weights: (terms,), by default uniform and summing to 1.

    Returns:
        The matrix, (N, M).

    >>> kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits=4, depth=2))
    >>> qjax.gram(kernel, kernel.init(jax.random.key(0)), np.eye(4), np.ones((3, 4))).shape
    (4, 3)
    """
    return _matrix(kernel, params, x, x2, weights, None)


def gaussian_gram[KernelParams](
    kernel: Kernel[KernelParams],
    params: KernelParams,
    x: ArrayLike | States,
    x2: ArrayLike | States | None = None,
    *,
    weights: ArrayLike | None = None,
    gamma: ArrayLike = 1.0,
) -> Array:
    """exp(-γ Σ λ ‖φ - φ′‖²) over the terms' features φ: for the PQK, Huang et al.'s kernel.

    Args:
        kernel, params, x, x2, weights: as in `gram`; the weights are λ.
        gamma: γ, one number of at least 0.

    Returns:
        The matrix, (N, M).
    """
    gamma = as_real("gamma", gamma)
    if gamma.ndim or not (is_traced(gamma) or gamma >= 0):
        raise ValueError(f"`gamma` must be one number of at least 0, got {gamma}.")
    return _matrix(kernel, params, x, x2, weights, gamma)


def _matrix[KernelParams](
    kernel: Kernel[KernelParams], params: KernelParams, x: Any, x2: Any, weights: Any, gamma: Any
) -> Array:
    params, rows = checked_inputs(kernel, params, x)
    sides = [rows] if x2 is None or x2 is x else [rows, checked_inputs(kernel, params, x2, "x2")[1]]
    kernel, weights = kernel.for_rows(*sides), as_weights(kernel, weights)
    shape = count_rows(sides[0]), count_rows(sides[-1])
    check_fits(2 * shape[0] * shape[1], f"A Gram matrix of shape {shape}", "Use fewer rows.")
    if is_traced(params, sides, weights, gamma):
        return _embed_and_compare(kernel, params, sides, weights, gamma)
    seconds = kernel.cost(rows).seconds + max(shape) * _seconds_per_pair(
        kernel.embedded_shape(rows)
    )
    if _is_long(max(shape) * seconds):
        first, *second = (embed_on_host(kernel, params, side) for side in sides)
        return jax.device_put(
            compare_on_host(kernel, first, second[0] if second else None, weights, gamma)
        )
    padded = [pad_rows(side, padded_count(count_rows(side), seconds)) for side in sides]
    return unpadded(_embed_and_compare(kernel, params, padded, weights, gamma), *shape)


def _seconds_per_pair(shape: tuple[int, ...]) -> float:
    return pair_cost(shape).seconds + 1e-9  # the latter, to write the value out


@program()
def _embed_and_compare[KernelParams](
    kernel: Kernel[KernelParams], params: KernelParams, sides: list, weights: Array, gamma: Any
) -> Array:
    first, second, *_ = *(kernel.embed(params, side) for side in sides), None
    return _compare(kernel, first, second, weights, gamma)


@program()
def _compare(
    kernel: Kernel, first: Array, second: Array | None, weights: Array, gamma: Any
) -> Array:
    if gamma is None:
        return kernel.compare(first, second, weights)
    return jnp.exp(-gamma * squared_distances(kernel, first, second, weights))


def compare_on_host(
    kernel: Kernel, first: np.ndarray, second: np.ndarray | None, weights: Array, gamma: Any = None
) -> np.ndarray:
    """The Gram matrix of embedded rows, or its Gaussian form, in square blocks of one size."""
    other, seconds = first if second is None else second, _seconds_per_pair(first.shape[1:])
    most = max(int((_SECONDS_IN_A_PIECE / seconds) ** 0.5), 16)
    largest = max(len(first), len(other))
    n_blocks = -(-largest // min(most, 4096))
    size = padded_count(-(-largest // n_blocks), seconds * most)
    starts = product(range(0, len(first), size), range(0, len(other), size))
    corners = [(row, column) for row, column in starts if second is not None or row <= column]
    matrix = np.empty((len(first), len(other)), weights.dtype)
    with progress_bar(_is_long(matrix.size * seconds), len(corners), "blocks") as bar:
        for row, column in corners:
            rows, columns = slice(row, row + size), slice(column, column + size)
            within = second is None and row == column
            left, right = pad_rows((first[rows], None if within else other[columns]), size)
            block = np.asarray(_compare(kernel, left, right, weights, gamma))
            matrix[rows, columns] = block[: len(first) - row, : len(other) - column]
            if second is None and not within:
                matrix[columns, rows] = matrix[rows, columns].T
            bar.update()
    return matrix


def squared_distances(kernel: Kernel, first: Array, second: Array | None, weights: Array) -> Array:
    """Σ λ ‖φ - φ′‖² between embedded samples. `second` defaults to `first`."""
    if kernel.embeds_features:
        centre = first.mean(axis=0, keepdims=True)  # keeps close samples from cancelling
        first, second = first - centre, None if second is None else second - centre
    norms = [
        kernel.compare_selves(side, weights)
        for side in (first, first if second is None else second)
    ]
    return jnp.maximum(
        norms[0][:, None] + norms[1][None] - 2 * kernel.compare(first, second, weights), 0
    )
