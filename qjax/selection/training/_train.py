"""Training: optimiser steps on the angles, alternating with the weight step."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
import optax
from jax import Array
from jax.sharding import Mesh
from jax.typing import ArrayLike

from qjax._checks import as_real, check_count, check_key
from qjax._device import device_bytes, on_cpu
from qjax._numerics import as_working, real_dtype
from qjax._programs import program
from qjax._progress import progress_bar
from qjax.kernels import CircuitKernel, Kernel
from qjax.kernels._internal import (
    Devices,
    aligned,
    as_mesh,
    as_targets,
    as_weights,
    centred_targets,
    check_kernel,
    checked_inputs,
    count_rows,
    overlaps,
    padded_problem,
    seconds_to_align,
    shard_rows,
)
from qjax.simulator import States
from qjax.simulator._internal import check_fits, for_many_calls, pair_cost, rows_per_tile

from ._descent import Descent, Run, as_optimizer, descend
from ._fit import Fit
from ._weights import best_weights

type Loss[KernelParams] = Callable[[Kernel[KernelParams], KernelParams, Any, Array, Array], Array]

_BATCH_ROWS = 512
_SECONDS_IN_A_LONG_ROUND = 60  # below this, another route could not repay its planning
_MOST_FULL_BATCH_ROWS = 8192
_MOST_FULL_BATCH_FLOPS = 4e9
_SECONDS_WORTH_A_COMPILE = 1.0


def train[KernelParams](
    kernel: Kernel[KernelParams],
    x: ArrayLike | States,
    y: ArrayLike,
    *,
    key: Array,
    start: Fit[KernelParams] | KernelParams | None = None,
    centered: bool = True,
    optimizer: optax.GradientTransformation | None = None,
    steps: int = 500,
    max_rounds: int = 10,
    tolerance: float = 1e-3,
    loss: Loss[KernelParams] | None = None,
    train_scales: bool = True,
    train_weights: bool = True,
    batch_size: int | str | None = "auto",
    devices: Devices = None,
    progress: bool = True,
) -> Fit[KernelParams]:
    """Maximise the alignment: `steps` on the angles, then the weights, until it stalls.

    Args:
        kernel: any kernel.
        x: (N, columns), or `States`.
        y: numbers, (N,) or (N, c). Pass more than two classes, or text, through `encode_labels`.
        key: draws the starting angles and any mini-batches.
        start: an earlier `Fit`, or parameters such as `kernel.init(key, spread=1.0)`.
        centered: whether the alignment is centred.
        optimizer: any optax optimiser, such as `optax.adam(0.05)`. The default is Adam at 0.01.
        steps: optimiser steps in a round.
        max_rounds: the most rounds of steps and weights.
        tolerance: a round that gains less than this ends the training.
        loss: `loss(kernel, params, x, y, weights)`, to minimise in place of minus the alignment.
        train_scales: False holds the input scales.
        train_weights: False holds the weights.
        batch_size: rows in a step. "auto" takes 512 where a step on all would be slow; None takes
            all. The weight step always reads every row.
        devices: a count, "all" or a list of devices to share the rows.
        progress: whether to show a bar on a terminal.

    Returns:
        The `Fit`. Noise rates in `start` are kept as they are.

    >>> x, y = qjax.datasets.parity(jax.random.key(0), n_rows=80, n_features=4)
    >>> kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits=4, depth=1))
    >>> qjax.train(kernel, x, y, key=jax.random.key(2)).alignment > 0.99
    True
    """
    return sweep(
        kernel,
        x,
        y,
        keys=[key],
        starts=[start],
        centered=centered,
        optimizer=optimizer,
        steps=steps,
        max_rounds=max_rounds,
        tolerance=tolerance,
        loss=loss,
        train_scales=train_scales,
        train_weights=train_weights,
        batch_size=batch_size,
        devices=devices,
        progress=progress,
    )[0]


def sweep[KernelParams](
    kernel: Kernel[KernelParams],
    x: ArrayLike | States,
    y: ArrayLike,
    *,
    keys: Iterable[Array],
    starts: Iterable[Fit[KernelParams] | KernelParams | None] | None = None,
    centered: bool = True,
    optimizer: optax.GradientTransformation | None = None,
    steps: int = 500,
    max_rounds: int = 10,
    tolerance: float = 1e-3,
    loss: Loss[KernelParams] | None = None,
    train_scales: bool = True,
    train_weights: bool = True,
    batch_size: int | str | None = "auto",
    devices: Devices = None,
    progress: bool = True,
) -> list[Fit[KernelParams]]:
    """`train` from several starts, in one program. An accelerator vmaps as many runs as fit.

    Args:
        kernel, x, y: as in `train`.
        keys: a key for each run, such as `jax.random.split(key, 5)`.
        starts: a `start` for each run; by default its key draws one.
        centered, optimizer, steps, max_rounds, tolerance, loss: as in `train`.
        train_scales, train_weights, batch_size, devices, progress: as in `train`.

    Returns:
        A `Fit` for each key.
    """
    check_kernel(kernel)
    steps, max_rounds = check_count("steps", steps, 0), check_count("max_rounds", max_rounds)
    rows, mesh, keys = kernel.prepare(x), as_mesh(devices), _as_keys(keys)
    optimizer = as_optimizer(optimizer)
    n_rows = count_rows(rows)
    targets = as_targets(y, n_rows, centered)
    loss_targets = targets if loss is None else as_working(as_real("y", y))
    starts = [None] * len(keys) if starts is None else starts
    fits = [_first_fit(kernel, rows, *pair) for pair in zip(keys, starts, strict=True)]
    for fit in fits:
        kernel.check_data(fit.params, x)
    batch_size = _rows_in_a_step(
        kernel, rows, None if mesh and batch_size == "auto" else batch_size
    )
    cost = kernel.cost(rows)
    check_fits(cost.floats_for_gradient, "The gradient for one row", "Lower the depth.")
    runs_at_once = _runs_at_once(cost.floats_for_gradient, batch_size or n_rows)
    seconds = (
        len(fits) * (batch_size or n_rows) * seconds_to_align(kernel, rows, batch_size or n_rows)
    )
    n_calls = steps * len(fits) if steps * seconds > _SECONDS_IN_A_LONG_ROUND else 1
    sharded = shard_rows(rows, mesh)
    step_mesh, present = None if batch_size or loss else mesh, None
    step_rows, step_targets = sharded if step_mesh else rows, loss_targets
    if not (batch_size or loss or mesh):
        step_rows, step_targets, present = padded_problem(kernel, rows, targets)

    def objective(terms: np.ndarray) -> Callable:
        if loss is not None:
            return _UserLoss(kernel, loss)
        running = kernel if len(terms) == kernel.n_terms else kernel.subset(terms.tolist())
        return _Misalignment(running, centered, step_mesh)

    def finish_round(fit: Fit, params: Any, losses: np.ndarray) -> Fit:
        problem = overlaps(kernel, params, sharded, targets, centered, mesh)
        weights = as_working(best_weights(kernel, problem)) if train_weights else fit.weights
        new = replace(fit, params=params, weights=weights, overlaps=problem)
        if loss is None:
            return _recorded(fit, new, -losses, new.alignment, 1, tolerance)
        final = float(_evaluate(_UserLoss(kernel, loss), params, weights, rows, loss_targets, None))
        return _recorded(fit, new, losses, final, -1, tolerance)

    terms = np.arange(kernel.n_terms)
    for number in range(max_rounds):
        if loss is None and isinstance(rows, Array):
            row_steps = steps * (batch_size or n_rows) * len(fits)
            terms = _terms_to_run(kernel, rows, terms, [fit.weights for fit in fits], row_steps)
        descent = Descent(objective(terms), optimizer, batch_size, train_scales, runs_at_once)
        runs = [
            Run.begin(
                descent, fit.params, np.asarray(fit.weights)[terms], jax.random.fold_in(key, number)
            )
            for fit, key in zip(fits, keys, strict=True)
        ]
        with for_many_calls(n_calls), progress_bar(progress, steps, f"round {number + 1}") as bar:
            runs, losses = descend(
                descent, runs, step_rows, step_targets, steps, bar, present, seconds
            )
        fits = [
            fit if fit.converged else finish_round(fit, run.params, values)
            for fit, run, values in zip(fits, runs, losses, strict=True)
        ]
        if all(fit.converged for fit in fits):
            break
    return fits


def assess[KernelParams](
    kernel: Kernel[KernelParams], params: KernelParams, x: Any, y: Any, *, weights: Any = None
) -> Fit:
    """A fit with these parameters, scored by centred alignment. `weights` default to the best."""
    params, rows = checked_inputs(kernel, params, x)
    fit = _first_fit(kernel, rows, None, params)
    problem = overlaps(kernel, fit.params, rows, as_targets(y, count_rows(rows), True), True)
    weights = best_weights(kernel, problem) if weights is None else weights
    return replace(fit, weights=as_weights(kernel, weights), overlaps=problem)


def _as_keys(keys: Any) -> list[Array]:
    if getattr(keys, "shape", None) == () or not (keys := list(keys)):
        raise ValueError("`keys` must be one or more keys, such as `jax.random.split(key, 5)`.")
    for key in keys:
        check_key(key)
    return keys


def _runs_at_once(floats_per_row: int, n_rows: int) -> int:
    """Tiles are sized for one run. On a CPU they fill the cache, so runs take turns."""
    tile_bytes = (
        rows_per_tile(n_rows, floats_per_row, floats_per_row)
        * floats_per_row
        * real_dtype().itemsize
    )
    return 1 if on_cpu() else max(device_bytes() // 8 // tile_bytes, 1)


def _rows_in_a_step(kernel: Kernel, rows: Any, batch_size: Any) -> int | None:
    """The size of a mini-batch, or None for all the rows."""
    n_rows = count_rows(rows)
    if batch_size == "auto":
        size = sum(kernel.term_sizes)
        shape = (size,) if size <= n_rows else kernel.embedded_shape(rows)
        flops = n_rows * min(size, n_rows) * pair_cost(shape).flops
        slow = n_rows > _MOST_FULL_BATCH_ROWS or flops > _MOST_FULL_BATCH_FLOPS
        batch_size = _BATCH_ROWS if slow else None
    if batch_size is None or check_count("batch_size", batch_size, 2) >= n_rows:
        return None
    return batch_size


def _first_fit(kernel: Kernel, rows: Any, key: Any, start: Any) -> Fit:
    if isinstance(start, Fit):
        params, weights = kernel.check_params(start.params), as_weights(kernel, start.weights)
        columns, qubits = start.columns, start.qubits
    else:
        params = kernel.check_params(kernel.init(key) if start is None else start)
        weights = as_weights(kernel, None)
        columns = tuple(range(rows.shape[1] if isinstance(rows, Array) else 0))
        qubits = tuple(range(kernel.circuit.n_qubits if isinstance(kernel, CircuitKernel) else 0))
    unsolved: Any = None
    return Fit(kernel, params, weights, np.empty(0), unsolved, columns, qubits)


def _recorded(
    old: Fit, new: Fit, values: np.ndarray, final: float, better: int, tolerance: float
) -> Fit:
    """The fit after a round. A round that lost ground is undone."""
    gain = better * (final - old.history[-1]) if old.round_ends else np.inf
    kept, final = (new, final) if gain >= 0 else (old, old.history[-1])
    history = np.concatenate([old.history, values, [final]])
    round_ends = (*old.round_ends, len(history) - 1)
    return replace(kept, history=history, round_ends=round_ends, converged=bool(gain < tolerance))


def _terms_to_run(
    kernel: Kernel, rows: Array, compiled: np.ndarray, weights: list[Array], row_steps: int
) -> np.ndarray:
    """The terms with weight, or a larger set that is compiled already if that is quicker."""
    active, every = np.flatnonzero(np.any(weights, axis=0)), np.arange(kernel.n_terms)
    worth_a_compile = _SECONDS_WORTH_A_COMPILE * (1 if on_cpu() else 100)

    def seconds(terms: np.ndarray) -> float:
        running = kernel if len(terms) == len(every) else kernel.subset(terms.tolist())
        return running.cost(rows).seconds * row_steps

    for terms in (compiled, every):
        # The first comparison spares the planning of a subset that cannot save enough.
        if np.isin(active, terms).all() and (
            seconds(terms) < worth_a_compile or seconds(terms) - seconds(active) < worth_a_compile
        ):
            return terms
    return active


@dataclass(frozen=True)
class _Misalignment:
    kernel: Kernel
    centered: bool
    mesh: Mesh | None

    def __call__(
        self, params: Any, weights: Array, rows: Any, targets: Array, present: Array
    ) -> Array:
        if self.centered:  # a mini-batch has a mean of its own
            targets = centred_targets(targets, present)
        return -aligned(
            self.kernel, params, rows, targets, present, weights, self.centered, self.mesh
        )


@dataclass(frozen=True)
class _UserLoss:
    kernel: Kernel
    loss: Loss

    def __call__(self, params: Any, weights: Array, rows: Any, targets: Array, _: Any) -> Array:
        return self.loss(self.kernel, params, rows, targets, weights)


_evaluate = program(static_argnums=(0,))(_UserLoss.__call__)
