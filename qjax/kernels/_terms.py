"""How the terms of a kernel overlap with the target and with each other."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh
from jax.typing import ArrayLike

from qjax._numerics import as_working
from qjax._programs import program
from qjax.simulator import States

from ._alignment import aligned, centred_features, padded_problem
from ._arguments import as_targets, as_weights
from ._base import Kernel, checked_inputs, count_rows
from ._gram import embed_on_host
from ._moments import moments
from ._shadows import ShadowEstimates
from ._sharding import on_each_device, replicated

NAN_FEATURES = "The features hold NaN. Is every angle expression defined on the data?"
_FLOATS_IN_A_BLOCK = 1 << 24
_MOST_FEATURES_IN_A_COVARIANCE = 12_000


class Overlaps(NamedTuple):
    """Inner products of the terms' Gram matrices, scaled so that the target's has norm 1.

    Attributes:
        with_target: (terms,), each one's with the target's.
        between: (terms, terms), each one's with each other's.
    """

    with_target: np.ndarray
    between: np.ndarray

    def alignment(self, weights: np.ndarray) -> float:
        norm = np.sqrt(max(weights @ self.between @ weights, 0))
        return min(float(weights @ self.with_target / norm), 1.0) if norm else 0.0

    def term_alignments(self) -> np.ndarray:
        norms = np.sqrt(np.diagonal(self.between))
        return self.with_target / np.where(norms > 0, norms, np.inf)

    def shares(self, weights: np.ndarray) -> np.ndarray:
        parts = weights * self.with_target
        return parts / parts.sum() if parts.any() else np.full(len(parts), 1 / len(parts))


def term_alignments[KernelParams](
    kernel: Kernel[KernelParams],
    params: KernelParams,
    x: ArrayLike | States,
    y: ArrayLike,
    *,
    centered: bool = True,
) -> np.ndarray:
    """The alignment of each term alone.

    Args:
        kernel: any kernel.
        params: its parameters, as from `kernel.init(key)`.
        x: (N, columns), or `States`.
        y: numbers, (N,) or (N, c).
        centered: whether features and targets lose their means first.

    Returns:
        The alignments, (terms,).
    """
    params, rows = checked_inputs(kernel, params, x)
    targets = as_targets(y, count_rows(rows), centered)
    return overlaps(kernel, params, rows, targets, centered).term_alignments()


def overlaps[KernelParams](
    kernel: Kernel[KernelParams],
    params: KernelParams,
    rows: Any,
    targets: Array,
    centered: bool,
    mesh: Mesh | None = None,
) -> Overlaps:
    """In float64 on the host, by whichever of the features or the rows is cheaper to pair up."""
    found = _overlaps(kernel, params, rows, targets, centered, mesh)
    if not np.isfinite(found.with_target).all():
        raise ValueError(NAN_FEATURES)
    return found


def _overlaps[KernelParams](
    kernel: Kernel[KernelParams],
    params: KernelParams,
    rows: Any,
    targets: Array,
    centered: bool,
    mesh: Mesh | None,
) -> Overlaps:
    n_rows, given = len(targets), np.asarray(targets, float)
    target_norm = np.linalg.norm(given.T @ given) / n_rows
    kernel = kernel.without_constants() if centered else kernel
    if isinstance(estimates := kernel.for_rows(rows), ShadowEstimates):
        embedded = embed_on_host(estimates, params, rows)[:n_rows].astype(float)
        with_target, between = estimates.term_overlaps(embedded, given, centered)
        live = estimates.above_shot_noise(embedded, between) * (with_target > 0)
        return Overlaps(live * with_target / target_norm, between * live * live[:, None])
    present = as_working(np.ones(n_rows))
    if mesh is None:
        rows, targets, present = padded_problem(kernel, rows, targets)
    if kernel.n_terms == 1:
        weights = as_weights(kernel, None)
        value = aligned(kernel, params, rows, targets, present, weights, centered, mesh)
        return Overlaps(np.array([float(value)]), np.ones((1, 1)))
    size, starts = sum(kernel.term_sizes), np.cumsum([0, *kernel.term_sizes[:-1]])
    pairing_rows = 4 * len(targets) * (size + kernel.n_terms**2)
    if size**2 <= pairing_rows and size <= max(len(targets), _MOST_FEATURES_IN_A_COVARIANCE):
        covariance, cross, live = jax.device_get(
            _moments(kernel, params, rows, targets, present, centered, mesh)
        )
        squares = np.square(covariance * live * live[:, None], dtype=float)
        between = np.add.reduceat(np.add.reduceat(squares, starts, axis=1), starts, axis=0)
        cross = cross.astype(float) * live[:, None]
    else:
        features = np.array(_live_features(kernel, params, rows, centered, mesh), float)[:n_rows]
        features -= features.mean(axis=0) * centered
        between = _overlaps_of_grams(np.split(features, starts[1:], axis=1))
        cross = features.T @ given / n_rows
    with_target = np.add.reduceat(np.sum(cross**2, axis=1), starts) / target_norm
    return Overlaps(with_target, between)


_moments = program(static_argnums=(5, 6))(moments)


@program(static_argnums=(3, 4))
def _live_features[KernelParams](
    kernel: Kernel[KernelParams], params: KernelParams, rows: Any, centered: bool, mesh: Mesh | None
) -> Array:
    features = on_each_device(kernel.embed, mesh)(params, rows)
    features, live = centred_features(kernel, features, centered)
    return replicated(features * live[None], mesh)


def _overlaps_of_grams(terms: list[np.ndarray]) -> np.ndarray:
    n_rows = len(terms[0])
    step = max(_FLOATS_IN_A_BLOCK // (len(terms) * n_rows), 1)
    between = np.zeros((len(terms), len(terms)))
    for start in range(0, n_rows, step):
        grams = np.stack([(term[start : start + step] @ term.T).ravel() for term in terms])
        between += grams @ grams.T
    return between / n_rows**2
