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
_VECTOR_LENGTH = 8


def _sum_of_products(left: Array, right: Array, axis: int) -> Array:
    length = left.shape[axis]
    pick = jax.lax.index_in_dim
    terms = (pick(left, at, axis, False) * pick(right, at, axis, False) for at in range(length))
    return reduce(jnp.add, terms)


def _suits_written_sums(side: int, count: int, n_samples: int) -> bool:
    """For inner products of `side` rows of `count` entries.

    A matrix product would first move the samples' axis, which on a CPU costs more than the sums.
    """
    return on_cpu() and side <= _VECTOR_LENGTH <= n_samples and count.bit_count() == 1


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


@_bilinear(lambda matrices, tensor, back: (pair_rows(back, tensor), unmix_rows(matrices, back)))
def mix_rows(matrices: Array, tensor: Array) -> Array:
    """abs,rbs->ras: `mix` for a tensor whose mixed axis comes just before the samples.

    Each group of rows is then used while it is in the nearest cache, where `mix` reads the whole
    tensor once for each row of the matrix. On a large tensor, that is twice as fast.
    """
    if matrices.shape[1] > _LONGEST_UNROLLED_SUM:
        return einsum("abs,rbs->ras", matrices, tensor)
    return _sum_of_products(matrices[None], tensor[:, None], 2)


def unmix_rows(matrices: Array, tensor: Array) -> Array:
    """`mix_rows` by the transposed matrices."""
    return mix_rows(matrices.swapaxes(0, 1), tensor)


@_bilinear(lambda left, right, back: (mix_rows(back, right), unmix_rows(back, left)))
def pair_rows(left: Array, right: Array) -> Array:
    """ras,rbs->abs: `pair_up` for tensors in the layout of `mix_rows`."""
    count, side, n_samples = left.shape
    if not _suits_written_sums(side, count, n_samples):
        return einsum("ras,rbs->abs", left, right)
    terms = min(count, _LONGEST_UNROLLED_SUM)
    left, right = (part.reshape(-1, terms, *part.shape[1:]) for part in (left, right))
    return summed(_sum_of_products(left[:, :, :, None], right[:, :, None], 1), 0)


@_bilinear(lambda left, right, back: (mix(back, right), unmix(back, left)))
def pair_up(left: Array, right: Array) -> Array:
    """...ars,...brs->...abs: the inner products of two tensors' rows, for each sample."""
    *_, side, count, n_samples = left.shape
    if count <= _LONGEST_UNROLLED_SUM:
        return _sum_of_products(left[..., None, :, :], right[..., None, :, :, :], left.ndim - 1)
    if not _suits_written_sums(side, count, n_samples):
        return einsum("...ars,...brs->...abs", left, right)
    left, right = (
        part.reshape(*part.shape[:-2], -1, _LONGEST_UNROLLED_SUM, n_samples)
        for part in (left, right)
    )
    sums = _sum_of_products(left[..., None, :, :, :], right[..., None, :, :, :, :], left.ndim - 1)
    return summed(sums, sums.ndim - 2)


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
    """Over an axis whose length is a power of two, by sums that are written out."""
    while tensor.shape[axis] > _LONGEST_UNROLLED_SUM:
        tensor = reduce(jnp.add, jnp.split(tensor, _LONGEST_UNROLLED_SUM, axis))
    picks = (jax.lax.index_in_dim(tensor, at, axis, False) for at in range(tensor.shape[axis]))
    return reduce(jnp.add, picks)


@summed.defjvp
def _summed_jvp(axis: int, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    result, count = summed(*primals, axis), primals[0].shape[axis]
    forward, transpose = (lambda _, t: summed(t, axis)), (lambda _, t: repeated(t, axis, count))
    return result, linear_map(forward, transpose, (), tangents[0], result)


class Shuffle(NamedTuple):
    """A permutation of rows, and its inverse.

    Each is a list of parts whose outer XOR is the index. A new order of a tensor's axes needs two
    parts, each about the square root of the index's length, so plans stay small.
    """

    sources: tuple[Array | np.ndarray, ...]
    targets: tuple[Array | np.ndarray, ...]

    @staticmethod
    def of_rows(sources: np.ndarray) -> Shuffle:
        return Shuffle((sources.astype(np.int32),), (np.argsort(sources).astype(np.int32),))

    @staticmethod
    def of_axes(old: np.ndarray, new: np.ndarray, size: int) -> Shuffle:
        """From one order of axes of `size` entries to another; each is (steps, axes)."""
        places = np.take_along_axis(np.argsort(old, axis=-1), new, axis=-1)
        sources, targets = (
            size ** (places.shape[-1] - 1 - own) for own in (places, np.argsort(places, axis=-1))
        )
        return Shuffle.of_strides(sources, targets, size)

    @staticmethod
    def of_strides(sources: np.ndarray, targets: np.ndarray, size: int) -> Shuffle:
        """A row's index is the XOR of its digits times their strides, which are (steps, axes)."""
        return Shuffle(_index_parts(sources, size), _index_parts(targets, size))

    def inverse(self) -> Shuffle:
        return Shuffle(self.targets, self.sources)

    def part(self, steps: int | slice) -> Shuffle:
        """One or some of a stack of permutations."""
        return jax.tree.map(lambda index: index[steps], self)


def _index_parts(strides: np.ndarray, size: int) -> tuple[np.ndarray, ...]:
    parts, digits = [], np.arange(size, dtype=np.int32)
    for half in np.array_split(strides.astype(np.int32).T, 2):
        index = np.zeros((len(strides), 1), np.int32)
        for stride in half:
            index = index[:, :, None] ^ stride[:, None, None] * digits
            index = index.reshape(len(strides), -1)
        parts.append(index)
    return tuple(parts)


def _shuffled(shuffle: Shuffle, tensor: Array) -> Array:
    index = reduce(lambda high, low: (high[:, None] ^ low[None]).ravel(), shuffle.sources)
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
