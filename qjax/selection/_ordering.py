"""Embedding search by the paper's rule: encode the columns in order of importance."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from qjax._checks import check_count, check_key
from qjax._learning import Fold, find_units, holds_classes, make_folds, strata_of
from qjax._numerics import host_generator
from qjax.kernels import Kernel, alignment
from qjax.simulator._internal import check_table

from ._importance import cone_importance, with_circuit
from .training import Fit, train


@dataclass(frozen=True, eq=False)
class Ordering:
    """The orders that `reorder` tried, starting with the original one.

    Attributes:
        fits: a fit for each; its `columns` are the order.
        held_out_alignments: (orders,), the score of each.
    """

    fits: list[Fit]
    held_out_alignments: np.ndarray

    @property
    def best(self) -> Fit:
        """The fit with the highest held-out alignment."""
        return self.fits[self.held_out_alignments.argmax()]


def reorder(
    kernel: Kernel,
    x: ArrayLike,
    y: ArrayLike,
    *,
    key: Array,
    n_orders: int = 3,
    held_out: tuple[ArrayLike, ArrayLike] | None = None,
    groups: ArrayLike | None = None,
    centered: bool = True,
    **options: Any,
) -> Ordering:
    """Train, sort the columns by `cone_importance`, and train again, `n_orders` times in all.

    A sort can part columns that belong together, so every order is scored on rows that it was
    not trained on.

    Args:
        kernel: the kernel of a circuit.
        x: (rows, columns) numbers.
        y: (rows,) or (rows, targets) numbers, as in `train`.
        key: draws the held-out rows and the starting angles.
        n_orders: how many orders are tried, the original one included.
        held_out: `(x, y)` to score on. The default is a random quarter of the rows.
        groups: (rows,) labels of rows that are in that quarter together, or not at all. Without
            them, so are copies of a row and stretches of a series.
        centered: whether the alignment is centred.
        **options: passed to `train`.

    Returns:
        Each order's fit and held-out alignment, and the `best` fit.
    """
    check_key(key)
    n_features = with_circuit(kernel).n_features
    x, y = np.asarray(check_table(x, n_features)), np.asarray(y)
    split_key, *keys = jax.random.split(key, 1 + check_count("n_orders", n_orders))
    kept: np.ndarray | slice = slice(None)
    if held_out is None:
        kept, test = _split(x, y, groups, split_key)
        held_out = x[test], y[test]
    elif groups is not None:
        raise ValueError("Give `held_out` or `groups`, not both.")
    x_test = check_table(held_out[0], n_features, "held_out")

    fits: list[Fit] = []
    order, scores = np.arange(n_features), []
    for train_key in keys:
        # Before the split, so that an error names the user's row.
        kernel.check_data(kernel.init(train_key), x[:, order], "x[:, order]" if fits else "x")
        fit = train(kernel, x[kept][:, order], y[kept], key=train_key, centered=centered, **options)
        fits.append(fit := replace(fit, columns=tuple(order.tolist())))
        rows: tuple[Any, Any] = fit.inputs(x_test), held_out[1]
        scores.append(alignment(kernel, fit.params, *rows, weights=fit.weights, centered=centered))
        order = order[np.argsort(-cone_importance(kernel, fit.weights), kind="stable")]
    return Ordering(fits, np.array(scores))


def _split(x: np.ndarray, y: np.ndarray, groups: ArrayLike | None, key: Array) -> Fold:
    if len(y) != len(x):
        raise ValueError(f"`y` must have one entry for each of {len(x)} rows, got {y.shape}.")
    if y.ndim > 1:  # one-hot columns become codes
        y = np.unique(y, axis=0, return_inverse=True)[1].ravel()
    classes = holds_classes(y)
    units = find_units(x, y, classes, groups)
    return make_folds(strata_of(y, classes), units, 4, host_generator(key))[0]
