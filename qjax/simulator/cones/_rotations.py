"""Pauli rotations whose angles differ from sample to sample."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ._bases import Basis
from ._bits import expose, flat
from ._products import repeat_rows


class Turn(NamedTuple):
    axes: tuple[int, ...]
    word: str
    direction: int


@partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def rotate(basis: Basis, turns: tuple, tensor: Array, angles: Array, cos_sin: list) -> Array:
    """Apply commuting `turns`. `angles` is (copies, turns, samples); `cos_sin` is by turn."""
    return _turned(basis, turns, tensor, cos_sin)


@rotate.defjvp
def _rotate_jvp(basis: Basis, turns: tuple, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """By the angle itself: one sum over the entries, where its cosine and sine would take two."""
    (tensor, _, cos_sin), (change, d_angles, _) = primals, tangents
    for turn, d_angle in zip(turns, repeat_rows(d_angles, tensor.shape[1] // 2), strict=True):
        _, partners, signs = _paired(basis, turn, tensor)
        last_bit = int(np.flatnonzero(np.array(signs.shape) == 2)[-1])
        halves = jnp.split(signs * partners, 2, last_bit)
        d_angle = d_angle.reshape(*halves[0].shape[:-1], -1)
        change = change + flat(jnp.concatenate([d_angle * half for half in halves], last_bit))
    return rotate(basis, turns, *primals), _turned(basis, turns, change, cos_sin)


def _turned(basis: Basis, turns: tuple, tensor: Array, cos_sin: list) -> Array:
    for turn, parts in zip(turns, cos_sin, strict=True):
        view, partners, signs = _paired(basis, turn, tensor)
        cos, sin = (jnp.expand_dims(part, range(1, view.ndim - 1)) for part in parts)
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
