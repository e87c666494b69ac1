"""Between density matrices and the expectations of Pauli words."""

import itertools
from functools import cache

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from qjax._numerics import complex_dtype, einsum
from qjax.circuits._internal import pauli_matrix


@cache
def pauli_stack(n_wires: int) -> np.ndarray:
    """Every Pauli word's matrix: (4**n, 2**n, 2**n)."""
    words = itertools.product("IXYZ", repeat=n_wires)
    return np.stack([pauli_matrix("".join(word)) for word in words])


def pauli_derivative(word: str) -> np.ndarray:
    """How a rotation about `word` starts to move the expectations of all Pauli words."""
    paulis, generator = pauli_stack(len(word)), pauli_matrix(word)
    commutators = -0.5j * (generator @ paulis - paulis @ generator)
    return np.einsum("pab,qba->pq", paulis, commutators).real / len(generator)


def products_to_paulis(products: Array) -> Array:
    """(..., 2 * 2**n, 2 * 2**n) -> (..., 4**n), from inner products of real and imaginary parts."""
    (real_real, real_imag), (imag_real, imag_imag) = (
        jnp.split(rows, 2, axis=-1) for rows in jnp.split(products, 2, axis=-2)
    )
    return density_to_paulis(lax.complex(real_real + imag_imag, imag_real - real_imag))


def density_to_paulis(matrices: Array) -> Array:
    """(..., 2**n, 2**n) -> (..., 4**n), a wire at a time."""
    *batch, side, _ = matrices.shape
    paulis = pauli_stack(1).astype(matrices.dtype)
    while side > 1:
        side //= 2
        matrices = einsum("pba,narbs->nprs", paulis, matrices.reshape(-1, 2, side, 2, side))
    return matrices.real.reshape(*batch, -1)


def paulis_to_density(expectations: Array) -> Array:
    """(..., 4**n) -> (..., 2**n, 2**n)."""
    *batch, n_words = expectations.shape
    paulis = (pauli_stack(1) / 2).astype(complex_dtype())
    matrices, side = jnp.asarray(expectations, complex_dtype()), 1
    while side < np.sqrt(n_words):
        matrices = einsum("pab,nprs->narbs", paulis, matrices.reshape(-1, 4, side, side))
        side *= 2
    return matrices.reshape(*batch, side, side)
