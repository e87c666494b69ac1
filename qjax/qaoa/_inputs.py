"""Bit strings, coefficients and angles, checked and in the form that the package uses."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from qjax._checks import as_real, is_traced
from qjax._numerics import as_working
from qjax.simulator._internal import index_bits

Floats = np.ndarray | Array


def as_floats(name: str, values: Any) -> Floats:
    """Finite floats. Known values stay on the host, in float64, until a simulation needs them."""
    array = as_real(name, values)
    return as_working(array) if is_traced(array) else np.array(array, np.float64)


def as_bits(bits: ArrayLike, width: int, name: str = "bits") -> np.ndarray:
    bits = np.asarray(bits)
    if bits.shape[-1:] != (width,):
        raise ValueError(f"`{name}` must have {width} bits in a row, got shape {bits.shape}.")
    if not ((bits == 0) | (bits == 1)).all():
        raise ValueError(f"`{name}` must hold only 0 and 1.")
    return bits.astype(np.uint8)


def bit_indices(bits: np.ndarray) -> np.ndarray:
    """The basis state that each row of bits names."""
    return bits @ (1 << np.arange(bits.shape[-1], dtype=np.int64)[::-1])


def all_halves(n_qubits: int, first_bit_zero: bool) -> tuple[Array, Array]:
    """The heads and tails whose every pairing lists the basis states in order."""
    n_tail = n_qubits // 2
    n_head = n_qubits - n_tail
    heads = index_bits(jnp.arange(1 << (n_head - first_bit_zero)), n_head)
    return heads, index_bits(jnp.arange(1 << n_tail), n_tail)


def as_angles(name: str, values: ArrayLike) -> Floats:
    angles = as_floats(name, values)
    if angles.ndim > 1:
        raise ValueError(f"`{name}` must be a vector of angles, got shape {angles.shape}.")
    return angles if angles.ndim else angles[None]


def as_layers(gammas: ArrayLike, betas: ArrayLike) -> tuple[Floats, Floats]:
    gammas, betas = as_angles("gammas", gammas), as_angles("betas", betas)
    if len(gammas) != len(betas):
        raise ValueError(
            f"`gammas` and `betas` need one angle each per layer, got {len(gammas)} and "
            f"{len(betas)}."
        )
    return gammas, betas
