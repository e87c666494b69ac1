"""Embedding search by the paper's rule: encode the columns in order of importance."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jax import Array

from qjax._checks import check_count, check_key
from qjax.kernels import Kernel, alignment
from qjax.simulator import check_table

from ._importance import cone_importance, with_circuit
from .training import Fit, train


@dataclass(frozen=True, eq=False)
class Ordering:
    """One fit for each order tried; `fit.columns` is the order. The first is the original one."""

    fits: list[Fit]
    held_out_alignments: np.ndarray

    @property
    def best(self) -> Fit:
        return self.fits[self.held_out_alignments.argmax()]


def reorder(
    kernel: Kernel,
    x: Any,
    y: Any,
    *,
    key: Array,
    n_orders: int = 3,
    held_out: tuple[Any, Any] | None = None,
    centered: bool = True,
    **options: Any,
) -> Ordering:
    """Train, sort the columns by `cone_importance`, and train again, `n_orders` times in all.

    A sort can part columns that belong together, so every order is scored on rows that it was
    not trained on: `held_out=(x, y)`, or by default a random quarter. `options` go to `train`.
    """
    check_key(key)
    n_features = with_circuit(kernel).n_features
    x, y = np.asarray(check_table(x, n_features)), np.asarray(y)
    split_key, *keys = jax.random.split(key, 1 + check_count("n_orders", n_orders))
    if held_out is None:
        if len(y) != len(x):
            raise ValueError(f"`y` must have one entry for each of {len(x)} rows, got {y.shape}.")
        test, kept = np.split(np.asarray(jax.random.permutation(split_key, len(x))), [len(x) // 4])
        x, y, held_out = x[kept], y[kept], (x[test], y[test])
    x_test = check_table(held_out[0], n_features, "held_out")

    order, fits, scores = np.arange(n_features), [], []
    for train_key in keys:
        fit = train(kernel, x[:, order], y, key=train_key, centered=centered, **options)
        fits.append(fit := replace(fit, columns=tuple(order.tolist())))
        rows = fit.inputs(x_test), held_out[1]
        scores.append(alignment(kernel, fit.params, *rows, weights=fit.weights, centered=centered))
        order = order[np.argsort(-cone_importance(kernel, fit.weights), kind="stable")]
    return Ordering(fits, np.array(scores))
