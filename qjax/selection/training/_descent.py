"""The optimiser's loop, compiled once and run in chunks between progress reports."""

import math
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from qjax._numerics import as_working, real_dtype
from qjax._programs import pad_rows, program
from qjax.kernels._internal import NOISE_RATES, take_rows

_STEPS_IN_A_CHUNK = 50
_SECONDS_IN_A_CHUNK = 2.0  # where steps are slow, fewer make a chunk, so that the bar moves
# Mini-batches never read padding, so a table this small may be padded up to any size.
_MOST_ROWS_WORTH_PADDING = 1 << 16


@cache
def adam(learning_rate: float) -> optax.GradientTransformation:
    """One object for each rate, because a new optimiser means a new compiled program."""
    return optax.adam(learning_rate)


def as_optimizer(optimizer: Any) -> optax.GradientTransformation:
    if optimizer is None:
        return adam(0.01)
    # By its methods, because `optax.MultiSteps` is no GradientTransformation.
    if not (hasattr(optimizer, "init") and hasattr(optimizer, "update")):
        raise TypeError(
            f"`optimizer` must come from optax, such as `optax.adam(0.05)`; got {optimizer!r}."
        )
    return optimizer


class Descent(NamedTuple):
    """All that the compiled loop depends on.

    `loss(params, held, rows, targets, present)` is hashable; `present` is 0 on rows of padding.
    """

    loss: Callable[[Any, Any, Any, Array, Array], Array]
    optimizer: optax.GradientTransformation
    batch_size: int | None = None
    train_scales: bool = True
    runs_at_once: int | None = None  # how many runs fit the memory together, by default all


class Run(NamedTuple):
    """One descent in progress. Input scales are trained as logarithms of their change.

    A circuit's other parameters, its noise rates, are facts about the device, and are held.
    """

    start: Any
    free: Any
    state: Any
    held: Any
    key: Array

    @staticmethod
    def begin(descent: Descent, params: Any, held: Any, key: Array) -> Run:
        return _begin(descent.optimizer, params, held, key)

    @property
    def params(self) -> Any:
        if not _has_scales(self.free):
            return self.free
        trained = {
            "angles": self.free["angles"],
            "scales": self.start["scales"] * jnp.exp(self.free["scales"]),
        }
        return {**self.start, **trained}


def _has_scales(params: Any) -> bool:
    """Whether these are a circuit's parameters, rather than those of a user's own kernel."""
    return isinstance(params, Mapping) and set(params) - set(NOISE_RATES) == {"angles", "scales"}


@program(static_argnums=(0,))
def _begin(optimizer: optax.GradientTransformation, params: Any, held: Any, key: Array) -> Run:
    free = (
        {"angles": params["angles"], "scales": jnp.zeros_like(params["scales"])}
        if _has_scales(params)
        else params
    )
    return Run(params, free, optimizer.init(free), held, key)


def descend(
    descent: Descent,
    runs: list[Run],
    rows: Any,
    targets: Array,
    steps: int,
    bar: Any = None,
    present: Array | None = None,
    seconds_per_step: float = 0.0,
) -> tuple[list[Run], np.ndarray]:
    """Advance the runs together; also return each one's loss before each step.

    Rows that are padded already come with `present`, as from `padded_problem`. The chunks follow
    an estimate of a step's time and never a clock, because several hosts must agree on them.
    """
    data = rows, targets, as_working(np.ones(len(targets))) if present is None else present
    n_rows = int(np.asarray(data[2]).sum())
    if descent.batch_size and len(targets) <= _MOST_ROWS_WORTH_PADDING:
        size = 4 ** math.ceil(math.log(max(len(targets), 4096), 4))
        data = jax.device_put(pad_rows(data, size))
    losses = np.empty((len(runs), steps))
    chunk = math.ceil(1 / max(seconds_per_step / _SECONDS_IN_A_CHUNK, 1 / _STEPS_IN_A_CHUNK))
    for done in range(0, steps, chunk):
        count = min(chunk, steps - done)
        runs, values = _advance_all(descent, runs, data, n_rows, count)
        losses[:, done : done + count] = np.asarray(values)[:, :count]
        if not np.isfinite(losses[:, done : done + count]).all():
            raise ValueError(
                "The loss became NaN or infinite. Lower the learning rate, and check that every "
                "angle expression is defined on the data."
            )
        if bar is not None:
            bar.update(count)
    return runs, losses


@program(static_argnums=(0,))
def _advance_all(
    descent: Descent, runs: list[Run], data: tuple, n_rows: int, count: int
) -> tuple[list[Run], Array]:
    advance = partial(_advance, descent, data, n_rows, count)
    if len(runs) == 1:
        run, losses = advance(runs[0])
        return [run], losses[None]
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *runs)
    # A divisor, because a last, smaller group would be compiled apart.
    at_once = max(
        n for n in range(1, 1 + (descent.runs_at_once or len(runs))) if len(runs) % n == 0
    )
    stacked, losses = jax.lax.map(advance, stacked, batch_size=at_once if at_once > 1 else None)
    return [take_rows(stacked, index) for index in range(len(runs))], losses


def _advance(descent: Descent, data: tuple, n_rows: int, count: int, run: Run) -> tuple[Run, Array]:
    optimizer = optax.with_extra_args_support(descent.optimizer)

    def step(index: Array, carry: tuple[Run, Array]) -> tuple[Run, Array]:
        run, losses = carry
        key, batch = run.key, data
        if descent.batch_size:
            key, draw = jax.random.split(key)
            batch = take_rows(batch, _distinct_rows(draw, n_rows, descent.batch_size))

        def loss(free: Any) -> Array:
            params = run._replace(free=free).params
            if _has_scales(params) and not descent.train_scales:
                params = {**params, "scales": run.start["scales"]}
            return descent.loss(params, run.held, *batch)

        value, grad = jax.value_and_grad(loss)(run.free)
        updates, state = optimizer.update(
            grad, run.state, run.free, value=value, grad=grad, value_fn=loss
        )
        free = optax.apply_updates(run.free, updates)
        return run._replace(free=free, state=state, key=key), losses.at[index].set(value)

    return jax.lax.fori_loop(0, count, step, (run, jnp.zeros(_STEPS_IN_A_CHUNK, real_dtype())))


def _distinct_rows(key: Array, n_rows: int, count: int) -> Array:
    """One row from each of `count` equal stretches, so the cost does not grow with the rows."""
    places = np.arange(count + 1, dtype=np.int32)
    edges = places * (n_rows // count) + places * (n_rows % count) // count
    return jax.random.randint(key, (count,), edges[:-1], edges[1:])
