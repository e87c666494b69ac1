"""Products of tensors, with derivative rules written for XLA's CPU backend.

That backend fuses additions and runs plain matrix products well. It is slow at the sums over a
short axis and the transposed products that automatic differentiation would emit, so each rule
writes its tangent in a form whose transpose avoids them.
"""

import math
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import einsum, matmul

from ._memory import on_cpu

_PIECES = 4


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
        pieces = jnp.split(factor, min(factor.shape[axis], _PIECES) if on_cpu() else 1, axis)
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


def scale_by_tangent(view: Array, tangent: Array, axis: int) -> Array:
    """`view` (copies, ..., samples) times `tangent` (copies, samples); `axis` has length 2."""
    if not on_cpu():
        return view * jnp.expand_dims(tangent, range(1, view.ndim - 1))
    halves = jnp.split(view, 2, axis)
    # Two columns, because XLA turns a product with one back into a sum.
    first = np.array([1, 0], view.dtype).reshape(1, 1, 2)
    picks = jnp.broadcast_to(first, (len(view), math.prod(halves[0].shape[1:-1]), 2))
    repeated = matmul(picks, jnp.pad(tangent[:, None], [(0, 0), (0, 1), (0, 0)]))
    repeated = repeated.reshape(*halves[0].shape[:-1], -1)
    return jnp.concatenate([repeated * half for half in halves], axis)
