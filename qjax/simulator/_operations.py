"""The operations of a plan. Each maps tensors of shape (copies, entries, samples) to one more.

`copies` runs over the places in a circuit where the same operation meets the same shapes, so
the compiled program does not grow with the number of qubits.
"""

from dataclasses import dataclass
from typing import Any

import chex
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from qjax._numerics import einsum, matmul, real_dtype

from ._bases import Basis
from ._density import density_to_paulis


@dataclass(frozen=True, slots=True)
class Start:
    """A constant: |0>, the identity, or one Pauli word in place of each sample."""

    columns: tuple[tuple[float, ...], ...]

    def __call__(self, basis: Basis, operand: Any) -> Array:
        return jnp.asarray(np.array(self.columns, real_dtype()).T[None])


@dataclass(frozen=True, slots=True)
class Given:
    """The states that the caller passes in."""

    def __call__(self, basis: Basis, states: Array) -> Array:
        return states[None]


@dataclass(frozen=True, slots=True)
class Merge:
    """The tensor product of two states."""

    def __call__(self, basis: Basis, operand: Any, left: Array, right: Array) -> Array:
        if basis.lead_bits:
            copies, _, samples = left.shape
            parts = left.reshape(copies, 2, 1, -1, 1, samples)
            right = right.reshape(copies, 2, 1, -1, right.shape[-1])
            times_i = jnp.flip(right, 1) * np.array([-1, 1], right.dtype).reshape(1, 2, 1, 1, 1)
            product = parts[:, 0] * right + parts[:, 1] * times_i
        else:
            product = left[:, :, None] * right[:, None]
        return _flat(product)


@dataclass(frozen=True, slots=True)
class Rotate:
    """A Pauli rotation whose angle differs from sample to sample."""

    axes: tuple[int, ...]
    word: str
    direction: int

    def __call__(self, basis: Basis, cos_sin: tuple[Array, Array], tensor: Array) -> Array:
        bits = basis.bits(self.axes)
        view, places = _expose(tensor, bits)
        derivative = basis.derivative(self.word) * self.direction
        row, partner = np.argwhere(derivative)[0]
        flipped = [at for i, at in enumerate(reversed(places)) if (row ^ partner) >> i & 1]
        signs = derivative.sum(axis=1).reshape((2,) * len(bits)).transpose(np.argsort(places))
        signs = signs.reshape([2 if at in places else 1 for at in range(view.ndim)])
        cos, sin = (jnp.expand_dims(part, range(1, view.ndim - 1)) for part in cos_sin)
        if not signs.all():
            cos = jnp.where(signs == 0, 1, cos)
        return _flat(cos * view + sin * signs.astype(view.dtype) * jnp.flip(view, flipped))


@dataclass(frozen=True, slots=True)
class Apply:
    """A fused block. The wires that it keeps come first in the result."""

    axes: tuple[int, ...]
    kept: tuple[bool, ...]

    def cut(self, basis: Basis, matrices: Array) -> Array:
        """The rows and columns of two-wire matrices that this block needs."""
        side = (1 << basis.lead_bits, *(1 << basis.wire_bits,) * 2)
        rows = [slice(None) if kept else slice(1) for kept in (*self.kept, False)[:2]]
        columns = slice(None) if len(self.axes) == 2 else slice(1)
        part = matrices.reshape(-1, *side, *side)[:, :, rows[0], rows[1], :, :, columns]
        return part.reshape(len(matrices), -1, basis.size(len(self.axes)))

    def __call__(self, basis: Basis, matrices: Array, tensor: Array) -> Array:
        chex.assert_equal_shape_prefix([matrices, tensor], 1)
        copies, _, samples = tensor.shape
        front = _to_front(tensor, basis.bits(self.axes)).reshape(copies, matrices.shape[2], -1)
        return matmul(matrices, front).reshape(copies, -1, samples)


@dataclass(frozen=True, slots=True)
class Select:
    """The wires at `axes`, in that order. Any others, in the Pauli basis, are traced out."""

    axes: tuple[int, ...]

    def __call__(self, basis: Basis, operand: Any, tensor: Array) -> Array:
        return _to_front(tensor, basis.bits(self.axes))[:, :, 0]


@dataclass(frozen=True, slots=True)
class Measure:
    """From amplitudes, the expectation of every Pauli word on the wires at `axes`."""

    axes: tuple[int, ...]

    def __call__(self, basis: Basis, operand: Any, tensor: Array) -> Array:
        front = _to_front(tensor, basis.bits(self.axes))
        products = einsum("gars,gbrs->gsab", front, front)
        (real_real, real_imag), (imag_real, imag_imag) = (
            jnp.split(rows, 2, axis=3) for rows in jnp.split(products, 2, axis=2)
        )
        density = lax.complex(real_real + imag_imag, imag_real - real_imag)
        return density_to_paulis(density).swapaxes(1, 2)


Operation = Start | Given | Merge | Rotate | Apply | Select | Measure


def _flat(view: Array) -> Array:
    return view.reshape(len(view), -1, view.shape[-1])


def _expose(tensor: Array, bits: list[int]) -> tuple[Array, list[int]]:
    """A view in which each of `bits` is an axis of its own, and those axes."""
    copies, entries, samples = tensor.shape
    edges = sorted({0, entries.bit_length() - 1, *bits, *(bit + 1 for bit in bits)})
    view = tensor.reshape(copies, *(1 << int(width) for width in np.diff(edges)), samples)
    return view, [1 + edges.index(bit) for bit in bits]


def _to_front(tensor: Array, bits: list[int]) -> Array:
    """(copies, values of `bits`, values of the other bits, samples)."""
    view, places = _expose(tensor, bits)
    moved = jnp.moveaxis(view, places, range(1, 1 + len(places)))
    return moved.reshape(len(tensor), 1 << len(bits), -1, tensor.shape[-1])
