"""What the scanned routes do to a tensor whose last axis is the samples.

Each operation has its transpose written out. XLA's CPU backend is slow at the scatters and the
sums over a short axis that automatic differentiation would emit.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._device import on_cpu
from qjax._linear import linear_map
from qjax._numerics import einsum

Product = Callable[[Array, Array], Array]

_LONGEST_UNROLLED_SUM = 16
_TERMS_AT_ONCE = 8


def _sum_of_products(left: Array, right: Array, axis: int) -> Array:
    length = left.shape[axis]
    pick = jax.lax.index_in_dim
    terms = (pick(left, at, axis, False) * pick(right, at, axis, False) for at in range(length))
    return reduce(jnp.add, terms)


def _bilinear(
    transpose: Callable[[Array, Array, Array], tuple[Array, Array]],
) -> Callable[[Product], Product]:
    """Give a product of two arrays its derivative. `transpose` takes both, and the cotangent."""

    def decorate(product: Product) -> Product:
        differentiable = jax.custom_jvp(product)

        def forward(known: tuple, change: tuple) -> Array:
            return product(change[0], known[1]) + product(known[0], change[1])

        def backward(known: tuple, back: Array) -> tuple[Array, Array]:
            return transpose(known[0], known[1], back)

        @differentiable.defjvp
        def _jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
            result = differentiable(*primals)
            return result, linear_map(forward, backward, primals, tangents, result)

        return differentiable

    return decorate


@_bilinear(lambda matrices, tensor, back: (pair_up(back, tensor), unmix(matrices, back)))
def mix(matrices: Array, tensor: Array) -> Array:
    """...abs,...brs->...ars: a small matrix for each sample. Other axes must be equal."""
    if matrices.shape[-2] > _LONGEST_UNROLLED_SUM:
        return einsum("...abs,...brs->...ars", matrices, tensor)
    return _sum_of_products(matrices[..., None, :], tensor[..., None, :, :, :], matrices.ndim - 2)


def unmix(matrices: Array, tensor: Array) -> Array:
    """`mix` by the transposed matrices."""
    return mix(matrices.swapaxes(-2, -3), tensor)


def _mix_rows_transpose(matrices: Array, tensor: Array, back: Array) -> tuple[Array, Array]:
    return einsum("ras,rbs->abs", back, tensor), mix_rows(matrices.swapaxes(0, 1), back)


@_bilinear(_mix_rows_transpose)
def mix_rows(matrices: Array, tensor: Array) -> Array:
    """abs,rbs->ras: `mix` for a tensor whose mixed axis comes just before the samples."""
    if matrices.shape[1] > _LONGEST_UNROLLED_SUM or not on_cpu():
        return einsum("abs,rbs->ras", matrices, tensor)
    return _sum_of_products(matrices[None], tensor[:, None], 2)


@_bilinear(lambda left, right, back: (mix(back, right), unmix(back, left)))
def pair_up(left: Array, right: Array) -> Array:
    """...ars,...brs->...abs: the inner products of two tensors' rows, for each sample."""
    if left.shape[-2] > _LONGEST_UNROLLED_SUM:
        if not on_cpu() or left.shape[-1] < _TERMS_AT_ONCE or left.shape[-3] > _TERMS_AT_ONCE:
            return einsum("...ars,...brs->...abs", left, right)
        # A matrix product would first move the samples' axis, which costs more than the sums.
        parts = (t.reshape(*t.shape[:-2], _TERMS_AT_ONCE, -1, t.shape[-1]) for t in (left, right))
        left, right = parts
        return _sum_of_products(
            left[..., None, :, :, :], right[..., None, :, :, :, :], left.ndim - 2
        ).sum(-2)
    return _sum_of_products(left[..., None, :, :], right[..., None, :, :, :], left.ndim - 1)


@partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def repeated(tensor: Array, axis: int, count: int) -> Array:
    """The tensor along a new axis."""
    return jnp.broadcast_to(
        jnp.expand_dims(tensor, axis), (*tensor.shape[:axis], count, *tensor.shape[axis:])
    )


@repeated.defjvp
def _repeated_jvp(axis: int, count: int, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    result = repeated(*primals, axis, count)
    forward, transpose = (lambda _, t: repeated(t, axis, count)), (lambda _, t: summed(t, axis))
    return result, linear_map(forward, transpose, (), tangents[0], result)


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def summed(tensor: Array, axis: int) -> Array:
    """Over an axis whose length is a power of two. Up to a length, the sum is written out."""
    if tensor.shape[axis] > _LONGEST_UNROLLED_SUM:
        return reduce(jnp.add, jnp.split(tensor, _LONGEST_UNROLLED_SUM, axis)).sum(axis)
    picks = (jax.lax.index_in_dim(tensor, at, axis, False) for at in range(tensor.shape[axis]))
    return reduce(jnp.add, picks)


@summed.defjvp
def _summed_jvp(axis: int, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    result, count = summed(*primals, axis), primals[0].shape[axis]
    forward, transpose = (lambda _, t: summed(t, axis)), (lambda _, t: repeated(t, axis, count))
    return result, linear_map(forward, transpose, (), tangents[0], result)


class Shuffle(NamedTuple):
    """A permutation of rows, and its inverse.

    Each is a list of parts whose outer sum is the index. A new order of a tensor's axes needs two
    parts, each about the square root of the index's length, so plans stay small.
    """

    sources: tuple[Array | np.ndarray, ...]
    targets: tuple[Array | np.ndarray, ...]

    @staticmethod
    def of_rows(sources: np.ndarray) -> "Shuffle":
        return Shuffle((sources.astype(np.int32),), (np.argsort(sources).astype(np.int32),))

    @staticmethod
    def of_axes(old: np.ndarray, new: np.ndarray, size: int) -> "Shuffle":
        """From one order of axes of `size` entries to another; each is (steps, axes)."""
        places = np.take_along_axis(np.argsort(old, axis=-1), new, axis=-1)
        return Shuffle(_index_parts(places, size), _index_parts(np.argsort(places, axis=-1), size))

    def inverse(self) -> "Shuffle":
        return Shuffle(self.targets, self.sources)


def _index_parts(places: np.ndarray, size: int) -> tuple[np.ndarray, ...]:
    strides = size ** (places.shape[-1] - 1 - places)
    parts = []
    for half in np.array_split(strides, 2, axis=-1):
        digits = np.indices((size,) * half.shape[-1]).reshape(-1, size ** half.shape[-1])
        parts.append((half @ digits).astype(np.int32))
    return tuple(parts)


def _shuffled(shuffle: Shuffle, tensor: Array) -> Array:
    index = reduce(lambda high, low: (high[:, None] + low[None]).ravel(), shuffle.sources)
    return jnp.asarray(tensor).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


@jax.custom_jvp
def shuffled(shuffle: Shuffle, tensor: Array) -> Array:
    """The tensor with its first axis permuted."""
    return _shuffled(shuffle, tensor)


@shuffled.defjvp
def _shuffled_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    result = shuffled(*primals)
    return result, linear_map(
        _shuffled,
        lambda known, back: shuffled(known.inverse(), back),
        primals[0],
        tangents[1],
        result,
    )
