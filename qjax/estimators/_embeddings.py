"""The trained circuits among which the classifier and the regressor choose."""

from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from sklearn.metrics.pairwise import euclidean_distances

from qjax.kernels import (
    NAN_FEATURES,
    FidelityKernel,
    Kernel,
    aligned_matrix,
    as_targets,
    as_weights,
    embed_on_host,
    squared_distances,
)
from qjax.selection import (
    Descent,
    Fit,
    Run,
    adam,
    assess,
    descend,
    screen,
    start_params,
    terms_to_keep,
    train_briefly,
)

_BATCH_ROWS = 256


@dataclass(frozen=True, eq=False)
class Embedding:
    """A map from standardised rows to the quantum features that have weight."""

    kernel: Kernel
    params: Any
    weights: np.ndarray
    columns: np.ndarray  # the table's columns, as the kernel takes them
    history: np.ndarray  # the training alignment at each step

    @staticmethod
    def of(fit: Fit) -> "Embedding":
        weights = np.asarray(fit.weights, float)
        return Embedding(fit.kernel, fit.params, weights, np.array(fit.columns, int), fit.history)

    def __call__(self, x: np.ndarray, *, features: bool = False) -> np.ndarray:
        """Weighted features; or, for the fidelity kernel, states unless `features` is set."""
        kernel, params = self.kernel.without_constants(), self.kernel.check_params(self.params)
        rows = kernel.prepare(x[:, self.columns])
        embedded = embed_on_host(kernel, params, rows, features=features)
        if not np.isfinite(embedded).all():  # the machines do not check their Gram matrices
            raise ValueError(NAN_FEATURES)
        if isinstance(kernel, FidelityKernel):
            return embedded
        factors = np.sqrt(self.weights[kernel.term_of_feature]).astype(embedded.dtype)
        return embedded[:, factors > 0] * factors[factors > 0]

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Squared, between embedded rows, in float64."""
        first, second = first.astype(float), second.astype(float)
        if isinstance(self.kernel, FidelityKernel):
            kets, bras = (
                np.dot(part.reshape(len(part), 2, -1).mT, [1, 1j]) for part in (first, second)
            )
            return np.maximum(2 - 2 * abs(kets @ bras.conj().T) ** 2, 0)
        return euclidean_distances(first, second, squared=True)

    def variance(self, distances: np.ndarray) -> float:
        """The features' total variance, from all pairs' distances; never rounding noise."""
        return max(distances.mean() / 2, 1e-6 * self.kernel.rounding_scale, np.finfo(float).tiny)

    def sparse(self, x: np.ndarray, targets: np.ndarray, share: float) -> "Embedding":
        """After a weight step, with weight only on the terms that pruning to `share` keeps."""
        fit = assess(self.kernel, self.params, x[:, self.columns], targets)
        kept = np.isin(np.arange(self.kernel.n_terms), terms_to_keep(fit, None, share))
        return replace(self, weights=np.asarray(fit.weights, float) * kept)

    def as_fit(self, x: np.ndarray, targets: np.ndarray) -> Fit:
        """With its terms scored on these rows, ready to prune or to plot."""
        columns = tuple(self.columns.tolist())
        fit = assess(self.kernel, self.params, x[:, self.columns], targets, weights=self.weights)
        return replace(fit, columns=columns, history=self.history)


def train_embeddings(
    kernel: Kernel,
    x: np.ndarray,
    targets: np.ndarray,
    *,
    key: Array,
    steps: int,
    seat: bool,
    devices: Any,
) -> list[Embedding]:
    """Smooth embeddings at several stopping points, and a sparse one from the weight step."""
    learnable = not (targets == targets[0]).all()
    order = screen(x, targets).order if seat and learnable and steps else np.arange(x.shape[1])
    x, uniform = x[:, order], as_weights(kernel, None)
    untrained = start_params(kernel, key, spread=0.0, scale=0.15)
    embeddings = [Embedding(kernel, untrained, np.asarray(uniform, float), order, np.empty(0))]
    stops = sorted({steps // 10, 3 * steps // 10, steps} - {0})
    if not steps:
        return embeddings
    if not learnable:
        return embeddings * (len(stops) + 2)

    descent = Descent(
        _GaussianMisalignment(kernel), adam(0.02), _BATCH_ROWS * (len(x) > _BATCH_ROWS)
    )
    runs = [Run.begin(descent, start_params(kernel, key, spread=0.1, scale=0.15), uniform, key)]
    data = kernel.prepare(x), as_targets(targets, len(x), centered=True)
    for stop in stops:
        history = embeddings[-1].history
        runs, losses = descend(descent, runs, *data, stop - len(history))
        history = np.concatenate([history, -losses[0]])
        embeddings.append(replace(embeddings[0], params=runs[0].params, history=history))
    sparse = train_briefly(kernel, x, targets, key, steps=steps, devices=devices)
    embeddings.append(replace(Embedding.of(sparse), columns=order))
    return embeddings


@dataclass(frozen=True)
class _GaussianMisalignment:
    kernel: Kernel

    def __call__(self, params: Any, weights: Array, rows: Array, targets: Array) -> Array:
        kernel = self.kernel.without_constants()
        embedded = kernel.embed(params, rows)
        distances = squared_distances(kernel, embedded, embedded, weights)
        matrix = jnp.exp(-2 * distances / (distances.mean() + 1e-12))
        return -aligned_matrix(matrix, targets - targets.mean(axis=0, keepdims=True), True)
