"""Measurement shots from a vector of probabilities."""

import chex
import jax
import jax.numpy as jnp
from jax import Array

from qjax._programs import program

from ._diagonal_layers import index_bits

_BRANCHES = 64


@program(static_argnums=(2,))
def sample_bits(key: Array, probabilities: Array, shots: int) -> Array:
    """Draw (shots, n) bits from 2**n probabilities; qubit 0 is the most significant bit.

    Each shot walks down a tree of partial sums. One running sum over a large register would
    round most outcomes away in float32.
    """
    chex.assert_rank(probabilities, 1)
    levels, sums = [], probabilities
    while len(sums) > 1:
        levels.append(sums.reshape(-1, min(_BRANCHES, len(sums))))
        sums = levels[-1].sum(axis=1)

    draws = jax.random.uniform(key, (len(levels), shots, 1), probabilities.dtype)
    indices = jnp.zeros(shots, jnp.int32)
    for level, draw in zip(reversed(levels), draws, strict=True):
        running = jnp.cumsum(level[indices], axis=1)
        branch = jnp.sum(running[:, :-1] <= draw * running[:, -1:], axis=1, dtype=jnp.int32)
        indices = indices * level.shape[1] + branch
    return index_bits(indices, len(probabilities).bit_length() - 1).astype(jnp.uint8)
