"""Training the circuits among which the classifier and the regressor choose."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from qjax._numerics import as_working, next_power_of_two
from qjax.kernels import Kernel
from qjax.kernels._internal import (
    Devices,
    aligned_matrix,
    as_targets,
    centred_targets,
    padded_problem,
    seconds_to_align,
    squared_distances,
)
from qjax.selection import Fit, prune, screen, train
from qjax.selection._internal import (
    Descent,
    Run,
    assess,
    descend,
    start_params,
    terms_to_keep,
)

from ._embeddings import Embedding

_BATCH_ROWS = 256
_FEW_ROWS = 64  # smaller tables are padded to this or to a batch, so that they share two programs
_SECONDS_IN_A_CHEAP_STEP = 3e-3
_SMALL_SCALE = 0.15  # with angles near 0, the kernel is then nearly a Gaussian on the columns


class _Recipe(NamedTuple):
    spread: float  # of the starting angles
    scale: float  # the starting input scale
    learning_rate: float
    gamma: float  # of the Gaussian form that is aligned, for a mean squared distance of 1


_SMOOTH = _Recipe(spread=0.1, scale=_SMALL_SCALE, learning_rate=0.02, gamma=2.0)
# Larger angles let a cone see products of its columns from the first step. So wide a Gaussian has
# the alignment of the linear kernel, which the weight step then raises further.
_SHARP = _Recipe(spread=1.0, scale=0.7, learning_rate=0.05, gamma=0.01)


@dataclass(frozen=True)
class Trainer:
    """Makes the same list of embeddings from any training rows."""

    kernel: Kernel
    steps: int
    own_circuit: bool  # the user's, whose columns stay in their order
    devices: Devices

    def __call__(self, x: np.ndarray, targets: np.ndarray, key: Array) -> list[Embedding]:
        """An untrained one, smooth ones at several stopping points, and a sparse, sharp one."""
        learnable = not (targets == targets[0]).all()
        seat = learnable and self.steps and not self.own_circuit
        untrained = self._untrained(screen(x, targets).order if seat else np.arange(len(x.T)), key)
        stops = sorted({self.steps // 10, 3 * self.steps // 10, self.steps} - {0})
        if not stops:
            return [untrained]
        if not learnable:
            return [untrained] * (len(stops) + 2)
        x = x[:, untrained.columns]
        smooth = self._descend(untrained, x, targets, key, _SMOOTH, stops)
        (sharp,) = self._descend(untrained, x, targets, key, _SHARP, stops[-1:])
        weight_step = partial(train, steps=0, max_rounds=1, devices=self.devices, progress=False)
        fit = weight_step(self.kernel, x, targets, key=key, start=sharp.params)
        return [untrained, *smooth, replace(sharp, weights=np.asarray(fit.weights, float))]

    def _untrained(self, order: np.ndarray, key: Array) -> Embedding:
        kernel, weights = self.kernel, np.ones(self.kernel.n_terms)
        if not self.own_circuit and (spare := kernel.n_features - len(order)):  # type: ignore[attr-defined]
            # Spare qubits only close the ring: they repeat the first columns, and have no weight.
            order, weights[-spare:] = np.append(order, order[:spare]), 0
        params = start_params(kernel, key, spread=0.0, scale=_SMALL_SCALE)
        return Embedding(kernel, params, weights / weights.sum(), order, np.empty(0))

    def _descend(
        self,
        embedding: Embedding,
        x: np.ndarray,
        targets: np.ndarray,
        key: Array,
        recipe: _Recipe,
        stops: list[int],
    ) -> list[Embedding]:
        """The embedding after each of `stops` steps on its Gaussian kernel's alignment."""
        batch_size = _BATCH_ROWS if len(x) > _BATCH_ROWS else None
        descent = Descent(_GaussianMisalignment(self.kernel), _adam(), batch_size)
        start = start_params(self.kernel, key, spread=recipe.spread, scale=recipe.scale)
        run = Run.begin(descent, start, (embedding.weights, np.array(recipe.gamma)), key)
        rate = as_working(recipe.learning_rate)
        run = run._replace(state=optax.tree.set(run.state, learning_rate=rate))
        rows, present = self.kernel.prepare(x), None
        wide = as_targets(_widened(targets), len(x), centered=True)
        if not batch_size:
            size = _FEW_ROWS if len(x) <= _FEW_ROWS else _BATCH_ROWS
            # Padding a costly kernel, such as a wide fidelity kernel, would outweigh a compile.
            cheap = size * seconds_to_align(self.kernel, rows, size) < _SECONDS_IN_A_CHEAP_STEP
            rows, wide, present = padded_problem(self.kernel, rows, wide, size if cheap else None)
        snapshots = []
        for stop in stops:
            (run,), (losses,) = descend(
                descent, [run], rows, wide, stop - len(embedding.history), present=present
            )
            history = np.concatenate([embedding.history, -losses])
            snapshots.append(embedding := replace(embedding, params=run.params, history=history))
        return snapshots


def _widened(targets: np.ndarray) -> np.ndarray:
    """Columns of zeros change no alignment, and let many class counts share one program."""
    targets = targets.reshape(len(targets), -1)
    width = max(next_power_of_two(targets.shape[1]), 8)
    return np.pad(targets, [(0, 0), (0, width - targets.shape[1])])


@cache
def _adam() -> optax.GradientTransformation:
    """Adam with its learning rate in its state, so that both recipes share one program."""
    fixed = ("b1", "b2", "eps", "eps_root")
    return optax.inject_hyperparams(optax.adam, static_args=fixed)(learning_rate=0.0)


@dataclass(frozen=True)
class _GaussianMisalignment:
    kernel: Kernel

    def __call__(
        self, params: Any, held: tuple[Array, Array], rows: Array, targets: Array, present: Array
    ) -> Array:
        kernel, (weights, gamma) = self.kernel.without_constants(), held
        embedded = kernel.embed(params, rows)
        distances = squared_distances(kernel, embedded, None, weights)
        mean = jnp.sum(distances * present[:, None] * present[None]) / present.sum() ** 2
        # Centring removes the 1 that `expm1` leaves out, which would swamp a wide Gaussian.
        matrix = jnp.expm1(-gamma * distances / (mean + 1e-12))
        return -aligned_matrix(matrix, centred_targets(targets, present), present, True)


def thinned(embedding: Embedding, x: np.ndarray, targets: np.ndarray, share: float) -> Embedding:
    """After a weight step, with weight only on the terms that pruning to `share` keeps."""
    fit = _assessed(embedding, x, targets, None)
    kept = np.isin(np.arange(embedding.kernel.n_terms), terms_to_keep(fit, None, share))
    return replace(embedding, weights=np.asarray(fit.weights, float) * kept)


def pruned(embedding: Embedding, x: np.ndarray, targets: np.ndarray) -> Embedding:
    """The same map, on a circuit cut down to the terms that have weight."""
    fit = prune(_assessed(embedding, x, targets, embedding.weights))
    weights, columns = np.asarray(fit.weights, float), embedding.columns[list(fit.columns)]
    return Embedding(fit.kernel, fit.params, weights, columns, embedding.history)


def _assessed(
    embedding: Embedding, x: np.ndarray, targets: np.ndarray, weights: np.ndarray | None
) -> Fit:
    rows = x[:, embedding.columns]
    return assess(embedding.kernel, embedding.params, rows, targets, weights=weights)
