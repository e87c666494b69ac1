"""`lax.scan`, arranged so that XLA's CPU backend vectorises the loop's body.

That backend fuses the slicing of a step's inputs, and the storing of its outputs, into the step's
arithmetic, and then runs that one number at a time: three to five times slower. Here both pass
through the carry, a step early and a step late, so that the arithmetic sees only whole arrays.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_derivatives import SymbolicZero

from qjax._linear import linear_map, with_zeros

Body = Callable[[Any, Any], tuple[Any, Any]]


def buffered_scan(
    body: Body, start: Any, inputs: Any, reverse: bool = False, keep_carries: bool = False
) -> tuple[Any, ...]:
    """The last carry and the outputs; with `keep_carries`, also the carry before each step."""
    count, direction = len(jax.tree.leaves(inputs)[0]), -1 if reverse else 1
    first, last = (count - 1, 0) if reverse else (0, count - 1)

    def fetch(at: Any) -> Any:
        return jax.tree.map(lambda leaf: lax.dynamic_index_in_dim(leaf, at, 0, False), inputs)

    def store(stacks: Any, output: Any, at: Any) -> Any:
        return jax.tree.map(
            partial(lax.dynamic_update_index_in_dim, index=at, axis=0), stacks, output
        )

    def advance(state: tuple, at: Array) -> tuple[tuple, Any]:
        carry, fetched, unstored, stacks = state
        following, output = body(carry, fetched)
        stacks = store(stacks, unstored, jnp.clip(at - direction, 0, count - 1))
        fetched = fetch(jnp.clip(at + direction, 0, count - 1))
        return (following, fetched, output, stacks), carry if keep_carries else None

    body = jax.jit(body)  # so that it is traced once
    blank = jax.tree.map(jnp.zeros_like, body.eval_shape(start, fetch(first))[1])
    stacks = jax.tree.map(lambda leaf: jnp.zeros((count, *leaf.shape), leaf.dtype), blank)
    state = start, fetch(first), blank, stacks
    (end, _, unstored, stacks), carries = lax.scan(
        advance, state, jnp.arange(count), reverse=reverse
    )
    outputs = store(stacks, unstored, last)
    return (end, outputs, carries) if keep_carries else (end, outputs)


@partial(jax.custom_jvp, nondiff_argnums=(0, 3))
def scan(body: Body, start: Any, inputs: Any, reverse: bool = False) -> tuple[Any, Any]:
    """Its gradient is buffered too. It keeps one carry a step, and runs each step again.

    `body` must not close over anything that is differentiated.
    """
    end, outputs = buffered_scan(body, start, inputs, reverse)
    return end, outputs


def _scan_jvp(body: Body, reverse: bool, primals: tuple, tangents: tuple) -> tuple[Any, Any]:
    start, inputs = primals
    end, outputs, carries = buffered_scan(body, start, inputs, reverse, keep_carries=True)
    leaves, tree = jax.tree.flatten(inputs)
    changes = {
        at: change
        for at, change in enumerate(jax.tree.leaves(tangents[1]))
        if not isinstance(change, SymbolicZero) and jnp.issubdtype(leaves[at].dtype, jnp.inexact)
    }
    start_change = with_zeros(start, tangents[0])

    def step_at(carry: Any, own: list[Array]) -> tuple[Callable, tuple]:
        """One step, as a function of the carry and of the inputs that change; and their values."""

        def step(carry: Any, changing: dict[int, Array]) -> tuple[Any, Any]:
            return body(
                carry, jax.tree.unflatten(tree, [changing.get(*pair) for pair in enumerate(own)])
            )

        return step, (carry, {at: own[at] for at in changes})

    def forward(known: tuple, change: tuple) -> tuple[Any, Any]:
        def push(carried: Any, step: tuple) -> tuple[Any, Any]:
            return jax.jvp(*step_at(*step[0]), (carried, step[1]))[1]

        return lax.scan(push, change[0], (known, change[1]), reverse=reverse)

    def transpose(known: tuple, slope: tuple) -> tuple[Any, ...]:
        def pull(carried: Any, step: tuple) -> tuple[Any, Any]:
            function, point = step_at(*step[0])
            return jax.vjp(function, *point)[1]((carried, step[1]))

        return buffered_scan(pull, slope[0], (known, slope[1]), not reverse)

    result = end, outputs
    return result, linear_map(
        forward, transpose, (carries, leaves), (start_change, changes), result
    )


scan.defjvp(_scan_jvp, symbolic_zeros=True)
