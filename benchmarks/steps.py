"""Timing one alignment value and gradient."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

import qjax
from benchmarks.harness import measure_in_turns


def problem(kernel: Any, n_rows: int) -> tuple[Any, jax.Array, jax.Array]:
    x = np.random.default_rng(0).standard_normal((n_rows, kernel.n_features), np.float32)
    y = np.sign(x[:, 0] * x[:, 1] + 0.3 * x[:, 2])
    return kernel.init(jax.random.key(0)), jax.device_put(x), jax.device_put(y)


def step_of(loss: Callable, arguments: tuple) -> Callable[[], Any]:
    def at_full_precision(*args: Any) -> jax.Array:
        with jax.default_matmul_precision("highest"):  # peers at the precision that qjax asks for
            return loss(*args)

    return partial(jax.jit(jax.value_and_grad(at_full_precision)), *arguments)


def qjax_step(kernel: Any, arguments: tuple) -> Callable[[], Any]:
    return step_of(partial(qjax.alignment, kernel), arguments)


def beside(kernel: Any, n_rows: int, peer_loss: Callable | None) -> dict[str, Any]:
    """qjax's figures, and the peer's if there is one. Values and gradients must agree."""
    jax.clear_caches()
    arguments = problem(kernel, n_rows)
    steps = [qjax_step(kernel, arguments), *([step_of(peer_loss, arguments)] if peer_loss else [])]
    ours, *peers = measure_in_turns(steps)
    row = {"qjax ms": 1e3 * ours.seconds, "qjax compile s": ours.compile_seconds}
    for peer in peers:
        for mine, theirs in zip(*map(jax.tree.leaves, (ours.value, peer.value)), strict=True):
            np.testing.assert_allclose(mine, theirs, atol=1e-3 * np.abs(theirs).max(initial=0))
        row |= {"peer ms": 1e3 * peer.seconds, "peer compile s": peer.compile_seconds}
        row |= ours.lead_over(peer)
    return row
