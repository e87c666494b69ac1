"""The operations of a plan. Each maps tensors of shape (copies, entries, samples) to one more.

`copies` runs over the places in a circuit where the same operation meets the same shapes, so
the compiled program does not grow with the number of qubits.
"""

from dataclasses import dataclass
from typing import Any

import chex
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import column_products, matmul, real_dtype

from .._density import products_to_paulis
from ._bases import PAULIS, Basis
from ._bits import flat, gather_bits
from ._products import contract, multiply_runs, outer
from ._rotations import Turn, rotate


@dataclass(frozen=True, slots=True)
class Start:
    """A constant: |0>, the identity, or one Pauli word in place of each sample."""

    columns: tuple[tuple[float, ...], ...]

    def __call__(self, basis: Basis, operand: Any) -> Array:
        return jnp.asarray(np.array(self.columns, real_dtype()).T[None])


@dataclass(frozen=True, slots=True)
class Merge:
    """The tensor product of two states."""

    def __call__(self, basis: Basis, operand: Any, left: Array, right: Array) -> Array:
        if not basis.lead_bits:
            return flat(outer(left, right))
        copies, entries, samples = right.shape
        signs = np.array([-1, 1], right.dtype).reshape(1, 2, 1, 1)
        turned = jnp.flip(right.reshape(copies, 2, -1, samples), 1) * signs
        real, imag = jnp.split(left, 2, 1)
        product = outer(real, right) + outer(imag, flat(turned))
        return flat(product.reshape(copies, -1, 2, entries // 2, product.shape[-1]).swapaxes(1, 2))


@dataclass(frozen=True, slots=True)
class Rotate:
    """Pauli rotations that commute, with angles that differ from sample to sample."""

    turns: tuple[Turn, ...]

    def __call__(self, basis: Basis, angles: tuple, tensor: Array) -> Array:
        return rotate(basis, self.turns, tensor, *angles)


@dataclass(frozen=True, slots=True)
class Apply:
    """A fused block, as one wide matrix product whose wires come `first` in the result.

    Otherwise they come last, and there is a small product for each value of the other wires.
    That keeps the samples an axis of their own, which a CPU needs to vectorise.
    """

    axes: tuple[int, ...]
    kept: tuple[bool, ...]
    first: bool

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
        view = gather_bits(tensor, basis.bits(self.axes), first=self.first)
        if self.first:
            return matmul(matrices, view.reshape(copies, view.shape[1], -1)).reshape(
                copies, -1, samples
            )
        product = multiply_runs(matrices, view.reshape(-1, *view.shape[2:]))
        if basis.lead_bits:
            product = product.reshape(copies, view.shape[1], 2, -1, samples).swapaxes(1, 2)
        return product.reshape(copies, -1, samples)


@dataclass(frozen=True, slots=True)
class Open(Apply):
    """In the Pauli basis, a block that is given only its input `place`, the wire at `axes`.

    Its other input becomes one more wire of the result, for a later `Contract`.
    """

    place: int

    def cut(self, basis: Basis, matrices: Array) -> Array:
        blocks = Apply((0, 1), self.kept, self.first).cut(basis, matrices)
        blocks = jnp.moveaxis(blocks.reshape(len(blocks), -1, 4, 4), 2 + self.place, 3)
        return blocks.reshape(len(blocks), -1, 4)


@dataclass(frozen=True, slots=True)
class Contract:
    """In the Pauli basis, the product of two tensors, summed over one wire of each."""

    axes: tuple[int, int]

    def __call__(self, basis: Basis, operand: Any, *tensors: Array) -> Array:
        left, right = (
            gather_bits(tensor, basis.bits((axis,)), first=False)
            for tensor, axis in zip(tensors, self.axes, strict=True)
        )
        return flat(contract(left, right))


@dataclass(frozen=True, slots=True)
class Select:
    """The wires at `axes`, in that order. Others are traced out, or taken as |0> in amplitudes."""

    axes: tuple[int, ...]

    def __call__(self, basis: Basis, operand: Any, tensor: Array) -> Array:
        return gather_bits(tensor, basis.bits(self.axes), first=True)[:, :, 0]


@dataclass(frozen=True, slots=True)
class Marginal:
    """`Select` in the Pauli basis, whatever the plan's own."""

    axes: tuple[int, ...]

    def __call__(self, basis: Basis, operand: Any, tensor: Array) -> Array:
        return Select(self.axes)(PAULIS, operand, tensor)


@dataclass(frozen=True, slots=True)
class Measure:
    """From amplitudes, the expectation of every Pauli word on the wires at `axes`."""

    axes: tuple[int, ...]

    def __call__(self, basis: Basis, operand: Any, tensor: Array) -> Array:
        front = gather_bits(tensor, basis.bits(self.axes), first=True)
        return products_to_paulis(column_products(front.transpose(0, 3, 2, 1))).swapaxes(1, 2)


Operation = Start | Merge | Contract | Rotate | Apply | Select | Measure | Marginal
