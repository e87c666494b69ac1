"""Working precision: float32, or float64 once the user enables it in JAX."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from qjax._checks import check_key

# Without HIGHEST, a GPU rounds float32 products to three digits.
einsum = partial(jnp.einsum, precision=jax.lax.Precision.HIGHEST)
matmul = partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)

# 2π as a sum. The first part has 8 bits, so up to `_LARGE_ANGLE` its multiples are exact.
_PARTS_OF_A_TURN = (6.28125, 0.001935307179586477)
_LARGE_ANGLE = 1e4


def real_dtype() -> np.dtype:
    return jax.dtypes.canonicalize_dtype(np.float64)


def complex_dtype() -> np.dtype:
    return jax.dtypes.canonicalize_dtype(np.complex128)


def next_power_of_two(count: int) -> int:
    return 1 << max(count - 1, 0).bit_length()


def as_working(values: Any) -> jax.Array:
    """A real JAX array in the working precision."""
    if isinstance(values, jax.Array):
        return values if values.dtype == real_dtype() else values.astype(real_dtype())
    return jax.device_put(np.asarray(values, real_dtype()))


@jax.custom_jvp
def wrapped(angles: jax.Array) -> jax.Array:
    """The same angles within about ±π, as accurately as `jnp.cos` would place them."""

    def by_subtraction(values: jax.Array) -> jax.Array:
        turns = jnp.floor(values / math.tau + 0.5)
        for part in _PARTS_OF_A_TURN:
            values = values - turns * part
        return values

    def by_library(values: jax.Array) -> jax.Array:
        return jnp.arctan2(jnp.sin(values), jnp.cos(values))

    if not angles.size:
        return angles
    return jax.lax.cond(abs(angles).max() < _LARGE_ANGLE, by_subtraction, by_library, angles)


wrapped.defjvp(lambda primals, tangents: (wrapped(*primals), tangents[0]))


@jax.custom_jvp
def cos_sin(angles: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Both by series that vectorise; on a CPU, XLA's own sine takes one value at a time.

    The error grows with the angle, so pass a user's angles through `wrapped` first.
    """
    half_turns = jnp.floor(angles / math.pi + 0.5)
    sign = 1 - 2 * (half_turns - 2 * jnp.floor(half_turns / 2))
    rest = angles - math.pi * half_turns
    n_terms = 7 if rest.dtype == jnp.float32 else 11  # below rounding for |rest| <= π/2

    def series(first_power: int) -> jax.Array:
        total = jnp.zeros_like(rest)
        for term in reversed(range(n_terms)):
            total = total * rest**2 + (-1) ** term / math.factorial(2 * term + first_power)
        return total

    return sign * series(0), sign * rest * series(1)


@cos_sin.defjvp
def _cos_sin_jvp(primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    cos, sin = cos_sin(*primals)
    return (cos, sin), (-sin * tangents[0], cos * tangents[0])


def host_generator(key: jax.Array) -> np.random.Generator:
    """NumPy's random numbers, seeded by a JAX key, for work that stays on the host."""
    check_key(key)
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


@jax.custom_jvp
def column_products(matrices: jax.Array) -> jax.Array:
    """AᵀA."""
    return einsum("...na,...nb->...ab", matrices, matrices)


@column_products.defjvp
def _column_products_jvp(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    half = einsum("...na,...nb->...ab", *primals, *tangents)  # one product serves for two
    return column_products(*primals), half + half.mT
