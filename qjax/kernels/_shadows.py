"""Kernels on classical shadows.

A product of two estimates from the same snapshots is biased by their variance. So each state's
snapshots are split in parts, and only estimates from different parts are ever multiplied. That
holds on the diagonal, for a state that is on both sides, and for states that share their recipes.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._checks import as_real
from qjax._numerics import as_working, einsum
from qjax._programs import program
from qjax._progress import progress_bar
from qjax.simulator import States
from qjax.simulator._internal import ConeEstimates, ConeStates, Cost

from ._base import Kernel

# A term whose squared norm is within this many standard errors of 0 is only shot noise.
_STANDARD_ERRORS = 4
_SNAPSHOTS_IN_A_BLOCK, _BLOCKS_WORTH_A_BAR = 1024, 1000


@dataclass(frozen=True, eq=False)
class ShadowEstimates(Kernel):
    """A projected kernel on shadows. It embeds a state as (parts, features)."""

    kernel: Kernel
    embeds_features = False

    @property
    def term_sizes(self) -> Any:
        return self.kernel.term_sizes

    def init(self, key: Array) -> Any:
        return self.kernel.init(key)

    def feature_map(self, params: Any, x: ConeEstimates) -> Array:
        return self.kernel.feature_map(params, x)

    def cost(self, rows: ConeEstimates) -> Cost:
        return self.kernel.cost(rows)

    def embed(self, params: Any, rows: ConeEstimates) -> Array:
        parts = ConeStates(
            tuple(values[:, 1:].reshape(-1, values.shape[2]) for values in rows.values)
        )
        return self.kernel.embed(params, parts).reshape(
            len(rows.values[0]), -1, sum(self.term_sizes)
        )

    def _across_parts(self, embedded: Array, weights: Array) -> Array:
        """For each part, its share of the mean of the others, weighted."""
        count = embedded.shape[1]
        others = (embedded.sum(axis=1, keepdims=True) - embedded) / (count * (count - 1))
        return others * weights[self.term_of_feature][None, None]

    def compare(self, first: Array, second: Array | None, weights: Array) -> Array:
        second = first if second is None else second
        return einsum("npd,mpd->nm", self._across_parts(first, weights), second)

    def compare_selves(self, embedded: Array, weights: Array) -> Array:
        return jnp.sum(self._across_parts(embedded, weights) * embedded, axis=(1, 2))

    def independent_grams(self, embedded: Array, weights: Array) -> tuple[Array, Array]:
        first, second = (
            self.compare(half, None, weights) for half in jnp.split(embedded, 2, axis=1)
        )
        return first, second

    def term_overlaps(
        self, embedded: np.ndarray, targets: np.ndarray, centered: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Unbiased estimates of each term's yᵀKy / N², and of each pair's <K, K′> / N²."""
        n_rows, count, _ = embedded.shape
        embedded = embedded - centered * embedded.mean(axis=0)
        starts = np.cumsum([0, *self.term_sizes[:-1]])
        cross = np.einsum("npd,nc->pdc", embedded, targets) / n_rows
        products = (cross.sum(axis=0) ** 2 - np.sum(cross**2, axis=0)) / (count * (count - 1))
        with_target = np.add.reduceat(products.sum(axis=1), starts)

        # <K, K′> for K from parts 0 and 1 and K′ from parts 2 and 3, as sums over the samples.
        a, b, c, d = embedded.swapaxes(0, 1) / np.sqrt(n_rows)
        squares = ((a.T @ c) * (b.T @ d) + (a.T @ d) * (b.T @ c)) / 2
        between = np.add.reduceat(np.add.reduceat(squares, starts, axis=1), starts, axis=0)
        between = (between + between.T) / 2
        return with_target, between

    def above_shot_noise(self, embedded: np.ndarray, between: np.ndarray) -> np.ndarray:
        """Which terms vary more than their shot noise does. The others would win by chance."""
        noise = embedded.var(axis=1, ddof=1).mean(axis=0)
        errors = np.bincount(self.term_of_feature, noise**2) / len(embedded)
        return np.diagonal(between) > _STANDARD_ERRORS * errors


def shadow_gram(
    states: States, states2: States | None = None, *, tau: float = 1.0, gamma: float = 1.0
) -> np.ndarray:
    """Huang et al.'s shadow kernel (arXiv:2106.12627), a baseline with nothing to train.

    It is exp(τ mean exp(γ mean Tr[σσ′])): the outer mean is over all pairs of snapshots, the
    inner one over the qubits, and σ = 3|s><s| - I. Its time is quadratic in states and snapshots.

    Args:
        states: N states from `States.shadows`.
        states2: M more. The default is `states`.
        tau: τ.
        gamma: γ.

    Returns:
        The matrix, (N, M), in float64.
    """
    first, second = (
        _directions("states", states),
        None if states2 is None else _directions("states2", states2),
    )
    other = first if second is None else second
    if first.shape[2] != other.shape[2]:
        raise ValueError("`states` and `states2` must have equally many qubits.")
    tau, gamma, n_qubits = (
        float(as_real("tau", tau)),
        float(as_real("gamma", gamma)),
        first.shape[2] // 3,
    )
    size = max(_SNAPSHOTS_IN_A_BLOCK // first.shape[1], 1)
    starts = product(range(0, len(first), size), range(0, len(other), size))
    corners = [(row, column) for row, column in starts if second is not None or row <= column]
    means = np.zeros((len(first), len(other)))
    with progress_bar(len(corners) > _BLOCKS_WORTH_A_BAR, len(corners), "blocks") as bar:
        for row, column in corners:
            rows, columns = slice(row, row + size), slice(column, column + size)
            # Tr[σσ′] is 1/2 + 9/2 s·s′ for the outcomes' Bloch vectors.
            means[rows, columns] = _mean_growth(first[rows], other[columns], 4.5 * gamma / n_qubits)
            if second is None:
                means[columns, rows] = means[rows, columns].T
            bar.update()
    return np.exp(tau * np.exp(gamma / 2) * (1 + means))


@program()
def _mean_growth(first: np.ndarray, second: np.ndarray, rate: float) -> Array:
    """The mean of exp(rate s·s′) - 1, whose digits tell states apart."""
    overlaps = einsum("ntq,muq->ntmu", as_working(first), as_working(second))
    return (jnp.exp(rate * overlaps) - 1).mean(axis=1).mean(axis=2)


def _directions(name: str, states: States) -> np.ndarray:
    snapshots = states.as_snapshots() if isinstance(states, States) else None
    if snapshots is None:
        raise TypeError(f"`{name}` must come from `qjax.States.shadows(bits, recipes)`.")
    directions = snapshots.directions(range(snapshots.n_wires))
    return directions.reshape(*directions.shape[:2], -1)
