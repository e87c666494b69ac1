"""Products of tensors, with derivative rules written for XLA's CPU backend.

That backend fuses additions and runs plain matrix products well. It is slow at the sums over a
short axis and the transposed products that automatic differentiation would emit, so each rule
writes its tangent in a form whose transpose avoids them.
"""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._device import on_cpu
from qjax._numerics import einsum, matmul

_SHORT_AXIS = 8
_PIECES = 4  # of a longer one


@jax.custom_jvp
def outer(left: Array, right: Array) -> Array:
    """gas,gbs->gabs."""
    return left[:, :, None] * right[:, None]


@outer.defjvp
def _outer_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    from_left, from_right = _outer_tangents(primals, tangents)
    return outer(*primals), from_left + from_right


@jax.custom_jvp
def contract(left: Array, right: Array) -> Array:
    """gajs,gbjs->gabs, as additions: a matrix product for each sample would be slower."""
    terms = (left[:, :, None, j] * right[:, None, :, j] for j in range(left.shape[2]))
    return reduce(jnp.add, terms)


@contract.defjvp
def _contract_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    from_left, from_right = _outer_tangents(primals, tangents)
    return contract(*primals), from_left.sum(3) + from_right.sum(3)


def _outer_tangents(primals: tuple, tangents: tuple) -> list[Array]:
    def times(tangent: Array, axis: int, factor: Array) -> Array:
        length = factor.shape[axis] if on_cpu() else 1
        pieces = jnp.split(factor, length if length <= _SHORT_AXIS else _PIECES, axis)
        return jnp.concatenate([jnp.expand_dims(tangent, axis) * piece for piece in pieces], axis)

    (left, right), (d_left, d_right) = primals, tangents
    return [times(d_left, 2, right[:, None]), times(d_right, 1, left[:, :, None])]


@jax.custom_jvp
def multiply_runs(matrices: Array, operands: Array) -> Array:
    """Each matrix times its own run of operands."""
    return matmul(_repeat(matrices, operands), operands)


@multiply_runs.defjvp
def _multiply_runs_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    (matrices, operands), (d_matrices, d_operands) = primals, tangents
    change = einsum("gkm,gks->gms", _repeat(matrices.mT, operands), d_operands)
    return multiply_runs(*primals), change + matmul(_repeat(d_matrices, operands), operands)


def _repeat(matrices: Array, operands: Array) -> Array:
    return jnp.repeat(matrices, len(operands) // len(matrices), axis=0)


def repeat_rows(tangents: Array, count: int) -> list[Array]:
    """Each row of (copies, rows, samples) as (copies, count, samples), by a matrix product."""
    copies, n_rows, _ = tangents.shape
    if not on_cpu():
        return jnp.split(jnp.repeat(tangents, count, axis=1), n_rows, axis=1)
    # At least two columns, because XLA turns a product with one back into a sum.
    picks = jnp.repeat(np.eye(n_rows, max(n_rows, 2), dtype=tangents.dtype), count, axis=0)
    padded = jnp.pad(tangents, [(0, 0), (0, picks.shape[1] - n_rows), (0, 0)])
    return jnp.split(matmul(jnp.broadcast_to(picks, (copies, *picks.shape)), padded), n_rows, 1)
