"""Kernel-target alignment."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import Mesh

from qjax._numerics import einsum, matmul
from qjax.simulator import check_fits

from ._arguments import as_targets, as_weights
from ._base import Kernel, check_kernel, count_rows
from ._gram import compare_all
from ._moments import above_noise, centre_of, moments
from ._quantum import FidelityKernel
from ._sharding import Devices, as_mesh, on_each_device, shard_rows


def alignment(
    kernel: Kernel,
    params: Any,
    x: Any,
    y: Any,
    *,
    weights: Any = None,
    centered: bool = True,
    devices: Devices = None,
) -> Array:
    """The cosine between the Gram matrix and YYᵀ, in time linear in the rows.

    `y` is read as numbers, one value or one row a sample: see `encode_labels`. A constant kernel
    scores 0 when centred. `devices` (a count, "all" or a list) share the rows between them.

    >>> kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits=4, depth=2))
    >>> x, y = qjax.datasets.parity(jax.random.key(0), n_rows=40, n_features=4)
    >>> step = jax.value_and_grad(lambda params: qjax.alignment(kernel, params, x, y))
    >>> value, gradient = step(kernel.init(jax.random.key(1)))
    """
    check_kernel(kernel)
    rows, mesh = kernel.prepare(x), as_mesh(devices)
    targets, weights = as_targets(y, count_rows(rows), centered), as_weights(kernel, weights)
    params, rows = kernel.check_params(params), shard_rows(rows, mesh)
    return aligned(kernel, params, rows, targets, weights, centered, mesh)


@partial(jax.jit, static_argnums=(5, 6))
def aligned(
    kernel: Kernel,
    params: Any,
    rows: Any,
    targets: Array,
    weights: Array,
    centered: bool,
    mesh: Mesh | None = None,
) -> Array:
    """`alignment` on checked arguments."""
    kernel, n_rows = kernel.without_constants() if centered else kernel, len(targets)
    if sum(kernel.term_sizes) <= n_rows:
        covariance, cross, live = moments(kernel, params, rows, targets, centered, mesh)
        scales = weights[kernel.term_of_feature] * live
        squared_norm = matmul(scales, matmul(covariance**2, scales))
    else:
        check_fits(4 * n_rows**2, f"A Gram matrix of {n_rows} rows", "Use fewer rows.")
        features = on_each_device(kernel.embed, mesh)(params, rows)[:n_rows]
        if isinstance(kernel, FidelityKernel):
            matrix = compare_all(kernel, features, features, weights)
            return aligned_matrix(matrix, targets, centered)
        features, live = centred_features(kernel, features, centered)
        scales = weights[kernel.term_of_feature] * live
        cross = einsum("nd,nc->dc", features, targets) / n_rows
        squared_norm = _squared_gram_norm(centered, features, scales) / n_rows**2
    return _cosine(matmul(scales, jnp.sum(cross**2, axis=1)), squared_norm, targets)


def centred_features(kernel: Kernel, features: Array, centered: bool) -> tuple[Array, Array]:
    """The features, less an estimate of their mean if `centered`; and which are above noise."""
    centre = jnp.zeros_like(features[:1])
    if centered:
        features = features - (centre := centre_of(features))
    return features, above_noise(kernel, jnp.mean(features**2, axis=0), centre[0])


def aligned_matrix(matrix: Array, targets: Array, centered: bool) -> Array:
    """The alignment of a symmetric Gram matrix with targets from `as_targets`."""
    noise = 8 * jnp.finfo(matrix.dtype).eps * jnp.diagonal(matrix).mean()
    matrix = _centred(matrix) if centered else matrix
    overlap = jnp.sum(targets * matmul(matrix, targets)) / matrix.size
    squared_norm = jnp.mean(matrix**2)
    return _cosine(overlap, jnp.where(squared_norm <= noise**2, 0, squared_norm), targets)


def target_norm(targets: Array) -> Array:
    """‖YᵀY‖ / N."""
    return jnp.linalg.norm(einsum("na,nb->ab", targets, targets)) / len(targets)


def _cosine(overlap: Array, squared_norm: Array, targets: Array) -> Array:
    of_targets = target_norm(targets)
    defined = ~((squared_norm <= 0) | (of_targets <= 0))  # a NaN must stay one
    norm = jnp.sqrt(jnp.where(defined, squared_norm, 1)) * jnp.where(defined, of_targets, 1)
    return jnp.where(defined, overlap / norm, 0)


def _centred(matrix: Array) -> Array:
    matrix = matrix - matrix.mean(axis=0, keepdims=True)
    return matrix - matrix.mean(axis=1, keepdims=True)


def _weighted_gram(centered: bool, features: Array, scales: Array) -> Array:
    matrix = einsum("nd,md->nm", features * scales[None], features)
    return _centred(matrix) if centered else matrix


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _squared_gram_norm(centered: bool, features: Array, scales: Array) -> Array:
    return jnp.sum(_weighted_gram(centered, features, scales) ** 2)


@_squared_gram_norm.defjvp
def _squared_gram_norm_jvp(centered: bool, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """One more matrix product, where plain differentiation takes two."""
    (features, scales), (d_features, d_scales) = primals, tangents
    matrix = _weighted_gram(centered, features, scales)
    change = 4 * scales[None] * d_features + 2 * d_scales[None] * features
    return jnp.sum(matrix**2), jnp.sum(matmul(matrix, features) * change)
