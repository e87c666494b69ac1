"""Between density matrices and the expectations of Pauli words."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import complex_dtype, einsum

from ._bases import pauli_stack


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
