"""Pauli rotations whose angles differ from sample to sample."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ._bases import Basis
from ._bits import expose, flat
from ._products import scale_by_tangent


class Turn(NamedTuple):
    axes: tuple[int, ...]
    word: str
    direction: int


@partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def rotate(
    basis: Basis, turns: tuple, tensor: Array, angles: tuple, cosines: tuple, sines: tuple
) -> Array:
    """Apply `turns`, which commute. Each of the last three has (copies, samples) for each."""
    return _turned(basis, turns, tensor, cosines, sines)


@rotate.defjvp
def _rotate_jvp(basis: Basis, turns: tuple, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """By the angle itself: one sum over the entries, where its cosine and sine would take two."""
    (tensor, _, cosines, sines), (change, d_angles, _, _) = primals, tangents
    for turn, d_angle in zip(turns, d_angles, strict=True):
        _, partners, signs = _paired(basis, turn, tensor)
        last_bit = np.flatnonzero(np.array(signs.shape) == 2)[-1]
        change = change + flat(scale_by_tangent(signs * partners, d_angle, last_bit))
    return rotate(basis, turns, *primals), _turned(basis, turns, change, cosines, sines)


def _turned(basis: Basis, turns: tuple, tensor: Array, cosines: tuple, sines: tuple) -> Array:
    for turn, *cos_sin in zip(turns, cosines, sines, strict=True):
        view, partners, signs = _paired(basis, turn, tensor)
        cos, sin = (jnp.expand_dims(part, range(1, view.ndim - 1)) for part in cos_sin)
        cos = cos if signs.all() else jnp.where(signs == 0, 1, cos)
        tensor = flat(cos * view + sin * signs * partners)
    return tensor


def _paired(basis: Basis, turn: Turn, tensor: Array) -> tuple[Array, Array, np.ndarray]:
    """A view of the tensor; the same with each entry's partner in its place; and their signs."""
    bits = basis.bits(turn.axes)
    view, places = expose(tensor, bits)
    derivative = basis.derivative(turn.word) * turn.direction
    row, partner = np.argwhere(derivative)[0]
    flipped = [at for i, at in enumerate(reversed(places)) if (row ^ partner) >> i & 1]
    signs = derivative.sum(axis=1).reshape((2,) * len(bits)).transpose(np.argsort(places))
    signs = signs.reshape([2 if at in places else 1 for at in range(view.ndim)])
    return view, jnp.flip(view, flipped), signs.astype(view.dtype)
