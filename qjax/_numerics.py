"""Working precision: float32, or float64 once the user enables it in JAX."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

# Without HIGHEST, a GPU rounds float32 products to three digits.
einsum = partial(jnp.einsum, precision=jax.lax.Precision.HIGHEST)
matmul = partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)


def real_dtype() -> np.dtype:
    return jax.dtypes.canonicalize_dtype(np.float64)


def complex_dtype() -> np.dtype:
    return jax.dtypes.canonicalize_dtype(np.complex128)


def next_power_of_two(count: int) -> int:
    return 1 << max(count - 1, 0).bit_length()
