"""Second moments of features and targets: all that alignment needs, as sums over samples."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import Mesh

from qjax._device import device_bytes, on_cpu
from qjax._numerics import column_products, real_dtype
from qjax.simulator._internal import check_fits, split_rows

from ._base import Kernel, count_rows, take_rows
from ._sharding import on_each_device

_ROWS_FOR_THE_CENTRE = 64


class Moments(NamedTuple):
    features: Array  # FᵀF / N
    cross: Array  # FᵀY / N
    above_noise: Array  # for each feature, whether it is more than rounding error


def moments[KernelParams](
    kernel: Kernel[KernelParams],
    params: KernelParams,
    rows: Any,
    targets: Array,
    present: Array,
    centered: bool,
    mesh: Mesh | None,
) -> Moments:
    """`present` and `targets` are 0 on padding. `rows` may end in more of it, past their length."""
    n_rows, size = len(targets), sum(kernel.term_sizes)
    check_fits(4 * size**2, f"The covariance of {size} features", "Lower the depth or the rows.")
    # The last column gives the features' mean.
    extra = jnp.column_stack([targets, present])
    extra = jnp.pad(extra, [(0, count_rows(rows) - n_rows), (0, 0)])
    chunk = max(_chunk_bytes() // (size * real_dtype().itemsize), 1)
    shift = jnp.zeros((1, size), targets.dtype)
    if mesh is None and n_rows <= chunk:
        features = Kernel.embed(kernel, params, rows)
        shift = centre_of(features) if centered else shift
        total = _products(features, shift, extra)
    else:
        if centered:
            stride = math.ceil(n_rows / _ROWS_FOR_THE_CENTRE)
            some = take_rows(rows, slice(0, n_rows, stride))
            shift = centre_of(Kernel.embed(kernel, jax.lax.stop_gradient(params), some))

        def total_of(shared: tuple, local: tuple) -> Array:
            return _streamed_products(kernel, chunk, *shared, *local)[None]

        total = on_each_device(total_of, mesh)((params, shift), (rows, extra)).sum(axis=0)
    total = total / present.sum()
    covariance, mean = total[:size, :size], total[:size, -1:]
    if centered:
        covariance = covariance - mean * mean.T
    above = above_noise(kernel, jnp.diagonal(covariance), shift[0])
    return Moments(covariance, total[:size, size:-1], above)


def _chunk_bytes() -> int:
    return 64 << 20 if on_cpu() else device_bytes() // 32


def centre_of(features: Array) -> Array:
    """The mean row, exact for constant columns, to subtract before any product is taken."""
    return jax.lax.stop_gradient(features[:1] + (features - features[:1]).mean(0, keepdims=True))


def above_noise(kernel: Kernel, variances: Array, centre: Array) -> Array:
    rounding = 8 * jnp.finfo(variances.dtype).eps
    return variances > rounding**2 * (centre**2 + kernel.rounding_scale**2)


def _streamed_products(
    kernel: Kernel, most_rows: int, params: Any, shift: Array, rows: Any, extra: Array
) -> Array:
    """The features of all rows are never held at once, in the gradient either."""

    def products(part: tuple) -> Array:
        return _products(Kernel.embed(kernel, params, part[0]), shift, part[1])

    if len(extra) <= most_rows:
        return products((rows, extra))
    size = math.ceil(len(extra) / math.ceil(len(extra) / most_rows))
    parts = split_rows((rows, jnp.pad(extra, [(0, -len(extra) % size), (0, 0)])), size)
    start = jnp.zeros((shift.size + extra.shape[1],) * 2, shift.dtype)
    recomputed = jax.checkpoint(products, prevent_cse=False)
    return jax.lax.scan(lambda total, part: (total + recomputed(part), None), start, parts)[0]


def _products(features: Array, shift: Array, extra: Array) -> Array:
    return column_products(jnp.concatenate([(features - shift) * extra[:, -1:], extra], axis=1))
