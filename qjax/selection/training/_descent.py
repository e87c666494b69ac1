"""The optimiser's loop, compiled once and run in chunks between progress reports."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from tqdm.auto import tqdm

from qjax._numerics import real_dtype
from qjax.kernels import take_rows

_STEPS_IN_A_CHUNK = 50
# Each set of active terms is a program, and each program holds thousands of the 65,000 memory
# maps that Linux allows a process. JAX's own cache would keep them all.
_PROGRAMS_KEPT = 12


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


def progress_bar(show: bool, total: int, label: str) -> tqdm:
    """Drawn on a terminal or in a notebook, and never into a log."""
    return tqdm(total=total, desc=label, leave=False, disable=None if show else True)


class Descent(NamedTuple):
    """All that the compiled loop depends on. `loss(params, held, rows, targets)` is hashable."""

    loss: Callable[[Any, Any, Any, Array], Array]
    optimizer: optax.GradientTransformation
    batch_size: int | None = None
    train_scales: bool = True


class Run(NamedTuple):
    """One descent in progress. Input scales are trained as logarithms of their change."""

    start: Any
    free: Any
    state: Any
    held: Any
    key: Array

    @staticmethod
    def begin(descent: Descent, params: Any, held: Any, key: Array) -> "Run":
        return _begin(descent.optimizer, params, held, key)

    @property
    def params(self) -> Any:
        if not _has_scales(self.free):
            return self.free
        return {**self.free, "scales": self.start["scales"] * jnp.exp(self.free["scales"])}


def _has_scales(params: Any) -> bool:
    return isinstance(params, Mapping) and set(params) >= {"angles", "scales"}


@partial(jax.jit, static_argnums=0)
def _begin(optimizer: optax.GradientTransformation, params: Any, held: Any, key: Array) -> Run:
    free = {**params, "scales": jnp.zeros_like(params["scales"])} if _has_scales(params) else params
    return Run(params, free, optimizer.init(free), held, key)


def descend(
    descent: Descent, runs: list[Run], rows: Any, targets: Array, steps: int, bar: Any = None
) -> tuple[list[Run], np.ndarray]:
    """Advance the runs together; also return each one's loss before each step."""
    losses = np.empty((len(runs), steps))
    for done in range(0, steps, _STEPS_IN_A_CHUNK):
        count = min(_STEPS_IN_A_CHUNK, steps - done)
        runs, values = _compiled(descent)(runs, rows, targets, count)
        losses[:, done : done + count] = np.asarray(values)[:, :count]
        if not np.isfinite(losses[:, done : done + count]).all():
            raise ValueError(
                "The loss became NaN or infinite. Lower the learning rate, and check that every "
                "angle expression is defined on the data."
            )
        if bar is not None:
            bar.update(count)
    return runs, losses


@lru_cache(maxsize=_PROGRAMS_KEPT)
def _compiled(descent: Descent) -> Callable:
    return jax.jit(partial(_advance_all, descent))


def _advance_all(
    descent: Descent, runs: list[Run], rows: Any, targets: Array, count: Array
) -> tuple[list[Run], Array]:
    advance = partial(_advance, descent, rows, targets, count)
    if len(runs) == 1:
        run, losses = advance(runs[0])
        return [run], losses[None]
    stacked, losses = jax.vmap(advance)(jax.tree.map(lambda *leaves: jnp.stack(leaves), *runs))
    return [take_rows(stacked, index) for index in range(len(runs))], losses


def _advance(
    descent: Descent, rows: Any, targets: Array, count: Array, run: Run
) -> tuple[Run, Array]:
    optimizer = optax.with_extra_args_support(descent.optimizer)

    def step(index: Array, carry: tuple[Run, Array]) -> tuple[Run, Array]:
        run, losses = carry
        key, batch = run.key, (rows, targets)
        if descent.batch_size:
            key, draw = jax.random.split(key)
            batch = take_rows(batch, _distinct_rows(draw, len(targets), descent.batch_size))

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
    edges = np.linspace(0, n_rows, count + 1).astype(np.int32)
    return jax.random.randint(key, (count,), edges[:-1], edges[1:])
