"""The two ways to hold a state, both as real tensors whose axes are bits.

`AMPLITUDES` has one bit for real or imaginary part and then one bit a wire. `PAULIS` holds the
expectation of every Pauli word, two bits a wire in the order I, X, Y, Z; tracing a wire out
keeps its I entry. In both, a Pauli rotation mixes entry i with entry i XOR a fixed mask.
"""

from collections.abc import Callable
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import einsum
from qjax.circuits._internal import pauli_matrix

from .._density import pauli_derivative, pauli_stack
from .._gate_products import real_form


@dataclass(frozen=True)
class Basis:
    lead_bits: int
    wire_bits: int
    zero_state: tuple[float, ...]
    rate: float  # radians that entries turn for each radian of a gate's angle
    from_unitaries: Callable[[Array], Array]  # (blocks, 4, 4) -> real matrices on two wires
    derivative: Callable[[str], np.ndarray]  # of a Pauli word's rotation, at angle 0

    def size(self, n_wires: int) -> int:
        return 1 << (self.lead_bits + self.wire_bits * n_wires)

    def bits(self, axes: tuple[int, ...]) -> list[int]:
        """The leading bits, then the bits of the wires at `axes`."""
        starts = [self.lead_bits + self.wire_bits * axis for axis in axes]
        return [*range(self.lead_bits), *(s + b for s in starts for b in range(self.wire_bits))]


def _real_form(matrices: Array) -> Array:
    return jnp.block([[matrices.real, -matrices.imag], [matrices.imag, matrices.real]])


def _amplitude_derivative(word: str) -> np.ndarray:
    return real_form(-1j * pauli_matrix(word))


def _transfer_matrices(unitaries: Array) -> Array:
    """Tr[P U Q U†] / 4 for all words P and Q, as the real inner product of PU and UQ."""
    paulis = pauli_stack(2).astype(unitaries.dtype)
    sides = einsum("pab,gbc->gpac", paulis, unitaries), einsum("qdc,gad->gqac", paulis, unitaries)
    parts = (jnp.concatenate([side.real, side.imag], -1).reshape(-1, 16, 32) for side in sides)
    return einsum("gpa,gqa->gpq", *parts) / 4


AMPLITUDES = Basis(1, 1, (1, 0, 0, 0), 0.5, _real_form, _amplitude_derivative)
PAULIS = Basis(0, 2, (1, 0, 0, 1), 1.0, _transfer_matrices, pauli_derivative)
