"""The scan that applies blocks and diagonal layers to the register, and its adjoint gradient.

A state is real, of shape (2 * 2**n, samples). The bits of a row's number are one for the real or
imaginary part, and then one for each wire. Each block first reorders the bits so that its
own two come last, after the part's bit, and leaves them there. A diagonal layer takes the bits in
their plain order.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_derivatives import SymbolicZero

from qjax._linear import linear_map, with_zeros
from qjax._numerics import cos_sin, matmul

from .._scan import buffered_scan
from .._tensors import Shuffle, mix, mix_rows, pair_rows, shuffled, unmix_rows


class Schedule(NamedTuple):
    """What each step is. A circuit with no diagonal layer leaves the last two fields out."""

    shuffle: Shuffle  # before each step, and one more after the last
    is_diagonal: Any = None
    masks: Any = None  # for each rotation of a diagonal layer, the bits of its wires


class Operands(NamedTuple):
    matrices: Array  # (steps, 8, 8, samples)
    phases: Any = None  # (steps, rotations, samples)


def _in_groups(state: Array) -> Array:
    """The eight numbers that a block mixes, for each value of the other wires."""
    return state.reshape(-1, 8, state.shape[-1])


def _apply_block(matrix: Array, state: Array) -> Array:
    return mix_rows(matrix, _in_groups(state)).reshape(state.shape)


def _undo_block(matrix: Array, state: Array) -> Array:
    return unmix_rows(matrix, _in_groups(state)).reshape(state.shape)


def _signs(masks: Array, state: Array) -> Array:
    index = jnp.arange(len(state) // 2, dtype=masks.dtype)
    return (1 - 2 * (lax.population_count(index[:, None] & masks[None]) & 1)).astype(state.dtype)


def _turned(state: Array, cos: Array, sin: Array) -> Array:
    real, imag = jnp.split(state, 2)
    return jnp.concatenate([cos * real + sin * imag, cos * imag - sin * real])


def _forward(schedule: Schedule, operands: Operands, start: Array) -> Array:
    def advance(state: Array, step: tuple[Schedule, Operands]) -> tuple[Array, None]:
        (shuffle, is_diagonal, masks), (matrix, phases) = step

        def block(state: Array) -> Array:
            return _apply_block(matrix, shuffled(shuffle, state))

        def layer(state: Array) -> Array:
            return _turned(shuffled(shuffle, state), *cos_sin(matmul(_signs(masks, state), phases)))

        return block(state) if masks is None else lax.cond(is_diagonal, layer, block, state), None

    leading = schedule._replace(shuffle=schedule.shuffle.part(slice(-1)))
    return shuffled(
        schedule.shuffle.part(-1), buffered_scan(advance, start, (leading, operands))[0]
    )


def _backward(schedule: Schedule, operands: Operands, end: Array, slope: Array) -> tuple:
    """Every step is unitary, so the state is undone beside its cotangent and never stored.

    Each turn first undoes the *later* step's reordering. XLA keeps a gather's result whole, so the
    products that follow read it at full speed.
    """

    def retreat(pair: tuple[Array, Array], step: tuple[Schedule, Operands]) -> tuple:
        (later, is_diagonal, masks), own = step
        none = jax.tree.map(jnp.zeros_like, own)

        def block(*pair: Array) -> tuple:
            state, slope = (shuffled(later, part) for part in pair)
            after = pair_rows(_in_groups(slope), _in_groups(state))
            earlier = _undo_block(own.matrices, state), _undo_block(own.matrices, slope)
            return earlier, none._replace(matrices=after)

        def layer(*pair: Array) -> tuple:
            state, slope = (shuffled(later, part) for part in pair)
            signs = _signs(masks, state)
            cos, sin = cos_sin(matmul(signs, own.phases))
            (real, imag), (by_real, by_imag) = jnp.split(state, 2), jnp.split(slope, 2)
            by_phase = matmul(signs.T, by_real * imag - by_imag * real)
            earlier = _turned(state, cos, -sin), _turned(slope, cos, -sin)
            return earlier, none._replace(phases=by_phase)

        return block(*pair) if masks is None else lax.cond(is_diagonal, layer, block, *pair)

    found: Operands
    steps = _undoing(schedule), operands
    (_, by_start), found = buffered_scan(retreat, (end, slope), steps, reverse=True)
    by_operands = found._replace(matrices=mix(found.matrices, operands.matrices))
    return by_operands, shuffled(schedule.shuffle.part(0).inverse(), by_start)


def _undone(schedule: Schedule, operands: Operands, slope: Array) -> Array:
    """The transpose of `_forward` in its starting state alone."""

    def retreat(slope: Array, step: tuple[Schedule, Operands]) -> tuple[Array, None]:
        (later, is_diagonal, masks), (matrix, phases) = step

        def block(slope: Array) -> Array:
            return _undo_block(matrix, shuffled(later, slope))

        def layer(slope: Array) -> Array:
            return _turned(shuffled(later, slope), *cos_sin(-matmul(_signs(masks, slope), phases)))

        return block(slope) if masks is None else lax.cond(is_diagonal, layer, block, slope), None

    by_start = buffered_scan(retreat, slope, (_undoing(schedule), operands), reverse=True)[0]
    return shuffled(schedule.shuffle.part(0).inverse(), by_start)


def _undoing(schedule: Schedule) -> Schedule:
    """Each step, with the inverse of the reordering that follows it."""
    return schedule._replace(shuffle=schedule.shuffle.part(slice(1, None)).inverse())


@jax.custom_jvp
def evolved(schedule: Schedule, operands: Operands, start: Array) -> Array:
    """The state after every step."""
    return _forward(schedule, operands, start)


def _evolved_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    def forward(known: tuple, change: tuple) -> Array:
        schedule, *inputs, _ = known
        return jax.jvp(lambda *given: _forward(schedule, *given), tuple(inputs), change)[1]

    def transpose(known: tuple, slope: Array) -> tuple:
        schedule, operands, _, end = known
        return _backward(schedule, operands, end, slope)

    end = evolved(*primals)
    if all(isinstance(change, SymbolicZero) for change in jax.tree.leaves(tangents[1])):
        through, back = (
            (lambda on, t: _forward(on[0], on[1], t)),
            (lambda on, t: _undone(on[0], on[1], t)),
        )
        return end, linear_map(through, back, primals[:2], with_zeros(primals[2], tangents[2]), end)
    changes = with_zeros(tuple(primals[1:]), tuple(tangents[1:]))
    return end, linear_map(forward, transpose, (*primals, end), changes, end)


evolved.defjvp(_evolved_jvp, symbolic_zeros=True)
