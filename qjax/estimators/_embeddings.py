"""A trained circuit as a map from a table's rows to quantum features."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qjax.kernels import Kernel
from qjax.kernels._internal import NAN_FEATURES, as_weights, compare_on_host, embed_on_host


@dataclass(frozen=True, eq=False)
class Embedding:
    """A map from scaled rows to the quantum features that have weight."""

    kernel: Kernel
    params: Any
    weights: np.ndarray
    columns: np.ndarray  # the table's columns, as the kernel takes them; some may repeat
    history: np.ndarray  # the training alignment at each step
    feature_order: np.ndarray | None = None  # if not the kernel's own; each stays within its term

    @property
    def n_features(self) -> int:
        kernel = self.kernel.without_constants()
        return int(np.sum(kernel.term_sizes, where=self.weights > 0))

    def check_rows(self, x: np.ndarray) -> None:
        """Refuse rows on which an angle is undefined. An error names their place in `x`."""
        name = "X" if np.array_equal(self.columns, range(x.shape[1])) else "X[:, embedding.columns]"
        self.kernel.check_data(self.kernel.check_params(self.params), x[:, self.columns], name)

    def __call__(self, x: np.ndarray, *, features: bool = False) -> np.ndarray:
        """Weighted features; or, for the fidelity kernel, states unless `features` is set."""
        kernel, params = self.kernel.without_constants(), self.kernel.check_params(self.params)
        embedded = embed_on_host(
            kernel, params, kernel.prepare(x[:, self.columns]), features=features
        )
        if not np.isfinite(embedded).all():  # the machines do not check their Gram matrices
            raise ValueError(NAN_FEATURES)
        if not kernel.embeds_features:
            return embedded
        if self.feature_order is not None:
            embedded = embedded[:, self.feature_order]
        factors = np.sqrt(self.weights[kernel.term_of_feature]).astype(embedded.dtype)
        return embedded[:, factors > 0] * factors[factors > 0]

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Squared, between embedded rows, in float64."""
        if self.kernel.embeds_features:
            return squared_distances(first.astype(float), second.astype(float))
        if first.ndim == second.ndim == 2:  # amplitudes, whose overlaps are cheap in float64
            kets, bras = (part.reshape(len(part), 2, -1).mT @ [1, 1j] for part in (first, second))
            return np.maximum(2 - 2 * abs(kets @ bras.conj().T) ** 2, 0)
        # Many calls pass the same rows twice, or those and then some more.
        shared = len(second) if np.array_equal(first[: len(second)], second) else 0
        compare = partial(compare_on_host, self.kernel, weights=as_weights(self.kernel, None))
        parts = [compare(second, None)] if shared else []
        if shared < len(first):
            parts.append(compare(first[shared:], second))
        values = np.concatenate(parts)
        return np.maximum(2 - 2 * values.astype(float), 0)

    def variance(self, distances: np.ndarray) -> float:
        """The features' total variance, from all pairs' distances; never rounding noise."""
        return max(distances.mean() / 2, 1e-6 * self.kernel.rounding_scale, np.finfo(float).tiny)


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between all pairs of rows. Importing scikit-learn's own would slow `qjax predict`."""
    distances = -2 * first @ second.T
    distances += np.sum(first**2, axis=1)[:, None]
    distances += np.sum(second**2, axis=1)
    return np.maximum(distances, 0, out=distances)
