"""Checks on targets and weights."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from qjax._checks import as_real, is_traced
from qjax._numerics import as_working

from ._base import Kernel


def encode_labels(labels: ArrayLike) -> np.ndarray:
    """Class labels of any type as targets: -1 and 1 for two classes, one-hot columns for more.

    Args:
        labels: (N,) numbers, text or booleans.

    Returns:
        (N,) for two classes, or (N, classes). The classes are in sorted order.

    >>> qjax.encode_labels(["no", "yes", "no"])
    array([-1.,  1., -1.])
    """
    if sum(size > 1 for size in np.shape(labels)) > 1:
        raise ValueError(f"`labels` must hold one label a row, got shape {np.shape(labels)}.")
    classes, codes = np.unique(np.asarray(labels).ravel(), return_inverse=True)
    if (classes != classes).any():
        raise ValueError("`labels` holds NaN.")
    if len(classes) < 2:
        raise ValueError("`y` has one class only; there is nothing to tell apart.")
    return 2.0 * codes - 1 if len(classes) == 2 else np.eye(len(classes))[codes]


def as_targets(y: Any, n_rows: int, centered: bool) -> Array:
    """(N, c), centred if asked, and scaled so that no product overflows."""
    if not is_traced(y) and _holds_text(y := np.asarray(y)):
        raise ValueError("`y` must be numbers. Pass class labels through `qjax.encode_labels`.")
    values = as_real("y", y)
    if values.ndim not in (1, 2) or len(values) != n_rows:
        raise ValueError(
            f"`y` must have one entry or row for each of {n_rows} rows, got {y.shape}."
        )
    library: Any = jnp if is_traced(values) else np
    values = values.reshape(n_rows, -1).astype(float)
    if library is np and (values == values[0]).all():
        raise ValueError("`y` has one class only, or one value; there is nothing to align with.")
    if centered:
        values = values - values[:1]
        values = values - values.mean(axis=0, keepdims=True)
    largest = abs(values).max()
    return as_working(values / library.where(largest > 0, largest, 1))


def centred_targets(targets: Array, present: Array) -> Array:
    """Less the mean of the rows that are `present`. The others stay 0."""
    targets = (targets - targets[:1]) * present[:, None]  # so that equal targets give exactly 0
    return (targets - targets.sum(axis=0, keepdims=True) / present.sum()) * present[:, None]


def _holds_text(values: np.ndarray) -> bool:
    return values.dtype.kind in "SUO" and any(isinstance(v, str | bytes) for v in values.flat)


def as_weights(kernel: Kernel, weights: Any) -> Array:
    if weights is None:
        return as_working(np.full(kernel.n_terms, 1 / kernel.n_terms))
    values = as_real("weights", weights)
    if values.shape != (kernel.n_terms,):
        raise ValueError(f"`weights` must have shape ({kernel.n_terms},), got {values.shape}.")
    return as_working(values)
