"""Kernel-target alignment."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh
from jax.typing import ArrayLike

from qjax._checks import is_traced
from qjax._numerics import as_working, einsum, matmul
from qjax._programs import pad_rows, padded_count, program
from qjax.simulator import States
from qjax.simulator._internal import check_fits, pair_cost

from ._arguments import as_targets, as_weights
from ._base import Kernel, checked_inputs, count_rows
from ._moments import above_noise, centre_of, moments
from ._sharding import Devices, as_mesh, on_each_device, shard_rows


def alignment[KernelParams](
    kernel: Kernel[KernelParams],
    params: KernelParams,
    x: ArrayLike | States,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    centered: bool = True,
    devices: Devices = None,
) -> Array:
    """The cosine between the Gram matrix and YYᵀ. A constant kernel scores 0 when centred.

    For a kernel with features, the time is linear in the rows. On shadows, the cosine's numerator
    and its squared norm are each unbiased.

    Args:
        kernel: any kernel.
        params: its parameters, as from `kernel.init(key)`.
        x: (N, columns), or `States`.
        y: numbers, (N,) or (N, c). Pass classes through `encode_labels`.
        weights: (terms,), by default uniform.
        centered: whether features and targets lose their means first.
        devices: a count, "all" or a list of devices to share the rows.

    Returns:
        A scalar, at most 1.

    >>> kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits=4, depth=2))
    >>> x, y = qjax.datasets.parity(jax.random.key(0), n_rows=40, n_features=4)
    >>> step = jax.value_and_grad(lambda params: qjax.alignment(kernel, params, x, y))
    >>> value, gradient = step(kernel.init(jax.random.key(1)))
    """
    (params, rows), mesh = checked_inputs(kernel, params, x), as_mesh(devices)
    targets, weights = as_targets(y, count_rows(rows), centered), as_weights(kernel, weights)
    present = None
    if mesh is None and not is_traced(params, rows, targets, weights):
        rows, targets, present = padded_problem(kernel, rows, targets)
    return aligned(
        kernel, params, shard_rows(rows, mesh), targets, present, weights, centered, mesh
    )


def seconds_to_align(kernel: Kernel, rows: Any, n_rows: int) -> float:
    """Roughly, each row's share of an alignment and its gradient on `n_rows` such rows."""
    shape = kernel.embedded_shape(rows)
    partners = min(n_rows, shape[0]) if kernel.embeds_features else n_rows
    return kernel.cost(rows).seconds + 3 * partners * pair_cost(shape).seconds


def padded_problem(
    kernel: Kernel, rows: Any, targets: Array, size: int | None = None
) -> tuple[Any, Array, Array]:
    """Rows and targets in a size that nearby ones share; and 1 for each row that is no padding."""
    n_rows = len(targets)
    size = size or padded_count(n_rows, seconds_to_align(kernel, rows, n_rows))
    targets, present = pad_rows((targets, np.ones(n_rows)), size, zeros=True)
    return jax.device_put(pad_rows(rows, size)), as_working(targets), as_working(present)


@program(static_argnums=(6, 7))
def aligned[KernelParams](
    kernel: Kernel[KernelParams],
    params: KernelParams,
    rows: Any,
    targets: Array,
    present: Array | None,
    weights: Array,
    centered: bool,
    mesh: Mesh | None = None,
) -> Array:
    """`alignment` on checked arguments. `present` and `targets` are 0 on any padding."""
    exact = kernel.for_rows(rows) is kernel
    kernel, n_rows = (
        (kernel.without_constants() if centered else kernel).for_rows(rows),
        len(targets),
    )
    present = jnp.ones(n_rows, targets.dtype) if present is None else present
    if exact and sum(kernel.term_sizes) <= n_rows:
        covariance, cross, live = moments(kernel, params, rows, targets, present, centered, mesh)
        scales = weights[kernel.term_of_feature] * live
        squared_norm = matmul(scales, matmul(covariance**2, scales))
    else:
        check_fits(4 * n_rows**2, f"A Gram matrix of {n_rows} rows", "Use fewer rows.")
        embedded = on_each_device(kernel.embed, mesh)(params, rows)[:n_rows]
        if not kernel.embeds_features:
            matrix, twins = (
                kernel.compare(embedded, None, weights),
                kernel.independent_grams(embedded, weights),
            )
            return aligned_matrix(matrix, targets, present, centered, twins)
        features, live = centred_features(kernel, embedded, centered)
        scales = weights[kernel.term_of_feature] * live
        cross = einsum("nd,nc->dc", features, targets) / present.sum()
        squared_norm = _squared_gram_norm(centered, features, scales, present) / present.sum() ** 2
    return _cosine(matmul(scales, jnp.sum(cross**2, axis=1)), squared_norm, targets, present)


def centred_features(kernel: Kernel, features: Array, centered: bool) -> tuple[Array, Array]:
    """The features, less an estimate of their mean if `centered`; and which are above noise."""
    centre = jnp.zeros_like(features[:1])
    if centered:
        features = features - (centre := centre_of(features))
    return features, above_noise(kernel, jnp.mean(features**2, axis=0), centre[0])


def aligned_matrix(
    matrix: Array,
    targets: Array,
    present: Array,
    centered: bool,
    twins: tuple[Array, Array] | None = None,
) -> Array:
    """The alignment of a symmetric Gram matrix with targets from `as_targets`.

    The norm of a noisy matrix is too large, so it is taken between independent `twins`, if given.
    """
    noise, pairs = 8 * jnp.finfo(matrix.dtype).eps * jnp.diagonal(matrix).mean(), present.sum() ** 2
    matrix = _without_padding(matrix, present, centered)
    first, second = (
        (_without_padding(m, present, centered) for m in twins) if twins else (matrix, matrix)
    )
    overlap = jnp.sum(targets * matmul(matrix, targets)) / pairs
    squared_norm = jnp.sum(first * second) / pairs
    return _cosine(overlap, jnp.where(squared_norm <= noise**2, 0, squared_norm), targets, present)


def _cosine(overlap: Array, squared_norm: Array, targets: Array, present: Array) -> Array:
    of_targets = jnp.linalg.norm(einsum("na,nb->ab", targets, targets)) / present.sum()
    defined = ~((squared_norm <= 0) | (of_targets <= 0))  # a NaN must stay one
    norm = jnp.sqrt(jnp.where(defined, squared_norm, 1)) * jnp.where(defined, of_targets, 1)
    return jnp.where(defined, overlap / norm, 0)


def _without_padding(matrix: Array, present: Array, centered: bool) -> Array:
    """The matrix, centred if asked, with zeros in the rows and columns of padding."""
    rows, columns = present[:, None], present[None]
    if centered:
        matrix = matrix - jnp.sum(matrix * rows, axis=0, keepdims=True) / present.sum()
        matrix = matrix - jnp.sum(matrix * columns, axis=1, keepdims=True) / present.sum()
    return matrix * rows * columns


def _weighted_gram(centered: bool, features: Array, scales: Array, present: Array) -> Array:
    matrix = einsum("nd,md->nm", features * scales[None], features)
    return _without_padding(matrix, present, centered)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _squared_gram_norm(centered: bool, features: Array, scales: Array, present: Array) -> Array:
    return jnp.sum(_weighted_gram(centered, features, scales, present) ** 2)


@_squared_gram_norm.defjvp
def _squared_gram_norm_jvp(centered: bool, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """One more matrix product, where plain differentiation takes two."""
    (features, scales, _), (d_features, d_scales, _) = primals, tangents
    matrix = _weighted_gram(centered, *primals)
    change = 4 * scales[None] * d_features + 2 * d_scales[None] * features
    return jnp.sum(matrix**2), jnp.sum(matmul(matrix, features) * change)
