"""What the scanned routes do to a tensor whose last axis is the samples.

Each operation has its transpose written out. XLA's CPU backend is slow at the scatters and the
sums over a short axis that automatic differentiation would emit.
"""

from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._device import on_cpu
from qjax._linear import linear_map
from qjax._numerics import einsum

_LONGEST_UNROLLED_SUM = 16
_TERMS_AT_ONCE = 8


def _sum_of_products(left: Array, right: Array, axis: int) -> Array:
    length = left.shape[axis]
    pick = jax.lax.index_in_dim
    terms = (pick(left, at, axis, False) * pick(right, at, axis, False) for at in range(length))
    return reduce(jnp.add, terms)


def _mix(matrices: Array, tensor: Array) -> Array:
    if matrices.shape[-2] > _LONGEST_UNROLLED_SUM:
        return einsum("...abs,...brs->...ars", matrices, tensor)
    return _sum_of_products(matrices[..., None, :], tensor[..., None, :, :, :], matrices.ndim - 2)


def unmix(matrices: Array, tensor: Array) -> Array:
    """`mix` by the transposed matrices."""
    return mix(matrices.swapaxes(-2, -3), tensor)


@jax.custom_jvp
def mix(matrices: Array, tensor: Array) -> Array:
    """...abs,...brs->...ars: a small matrix for each sample. Other axes must be equal."""
    return _mix(matrices, tensor)


@mix.defjvp
def _mix_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    result = mix(*primals)
    return result, linear_map(
        lambda known, change: _mix(change[0], known[1]) + _mix(known[0], change[1]),
        lambda known, back: (pair_up(back, known[1]), unmix(known[0], back)),
        primals,
        tangents,
        result,
    )


@jax.custom_jvp
def mix_rows(matrices: Array, tensor: Array) -> Array:
    """abs,rbs->ras: `mix` for a tensor whose mixed axis comes just before the samples."""
    if matrices.shape[1] > _LONGEST_UNROLLED_SUM or not on_cpu():
        return einsum("abs,rbs->ras", matrices, tensor)
    return _sum_of_products(matrices[None], tensor[:, None], 2)


@mix_rows.defjvp
def _mix_rows_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    def transpose(known: tuple, back: Array) -> tuple[Array, Array]:
        return einsum("ras,rbs->abs", back, known[1]), mix_rows(known[0].swapaxes(0, 1), back)

    result = mix_rows(*primals)
    return result, linear_map(
        lambda known, change: mix_rows(change[0], known[1]) + mix_rows(known[0], change[1]),
        transpose,
        primals,
        tangents,
        result,
    )


def _pair_up(left: Array, right: Array) -> Array:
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


@jax.custom_jvp
def pair_up(left: Array, right: Array) -> Array:
    """...ars,...brs->...abs: the inner products of two tensors' rows, for each sample."""
    return _pair_up(left, right)


@pair_up.defjvp
def _pair_up_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    result = pair_up(*primals)
    return result, linear_map(
        lambda known, change: _pair_up(change[0], known[1]) + _pair_up(known[0], change[1]),
        lambda known, back: (mix(back, known[1]), unmix(back, known[0])),
        primals,
        tangents,
        result,
    )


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
