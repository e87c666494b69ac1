"""Feature selection from end to end: by held-out tests, or by the paper's score."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jax import Array
from scipy.stats import norm

from qjax._numerics import host_generator
from qjax.kernels import CircuitKernel, Kernel, alignment

from ._dependence import Evidence, redraw_columns
from ._importance import cone_importance
from ._scaling import Standardizer
from ._screening import screen
from ._svm import Fold
from .training import Fit, adam, progress_bar, train


@dataclass(frozen=True, eq=False)
class Selection:
    support: np.ndarray
    importances: np.ndarray
    p_values: np.ndarray | None
    fit: Fit  # of the first fold
    held_out_alignment: float


def select_by_tests(
    kernel: Kernel,
    x: np.ndarray,
    targets: np.ndarray,
    folds: list[Fold],
    alpha: float,
    *,
    key: Array,
    seat: bool,
    progress: bool,
    **options: Any,
) -> Selection:
    """In each fold, screen and train on the training rows alone, and test on the others."""
    n_columns = x.shape[1]
    total, fits, alignments = Evidence(np.zeros(n_columns), np.zeros(n_columns)), [], []
    # Folds of one size share one compiled program.
    n_train, n_test = (min(map(len, part)) for part in zip(*folds, strict=True))
    with progress_bar(progress, len(folds), "folds") as bar:
        for (rows, held_out), fold_key in zip(
            folds, jax.random.split(key, len(folds)), strict=True
        ):
            rows = rows[:n_train]
            order = screen(x[rows], targets[rows]).order if seat else np.arange(n_columns)
            standardize = Standardizer.learn(x[rows])
            training = standardize(x[rows])[:, order], targets[rows]
            testing = standardize(x[held_out])[:, order], targets[held_out]
            fit = train_briefly(kernel, *training, fold_key, **options)
            random = host_generator(fold_key)
            for summed, part in zip(
                total, redraw_columns(fit, training, testing, random), strict=True
            ):
                summed[order] += part
            fits.append(replace(fit, columns=tuple(order.tolist())))
            alignments.append(
                _held_out_alignment(fit, testing[0][:n_test], testing[1][:n_test], True)
            )
            bar.update()
    p_values, rises = norm.sf(total.z), np.maximum(total.rise, 0)
    importances = rises / rises.sum() if rises.any() else rises
    support = p_values < alpha / n_columns
    return Selection(support, importances, p_values, fits[0], float(np.mean(alignments)))


def select_by_cones(
    kernel: Kernel,
    x: np.ndarray,
    targets: np.ndarray,
    fold: Fold,
    threshold: float,
    *,
    key: Array,
    **options: Any,
) -> Selection:
    """The paper's recipe: uncentred alignment, held input scales, and Eq. 14 over a threshold."""
    rows, held_out = fold
    standardize = Standardizer.learn(x[rows])
    two_valued = all(len(np.unique(column)) <= 2 for column in x.T)
    start = start_params(kernel, key, scale=np.pi / 2 if two_valued else 1.0)
    options |= {"centered": False, "train_scales": False}
    fit = train(kernel, standardize(x[rows]), targets[rows], key=key, start=start, **options)
    importances = cone_importance(kernel, fit.weights)
    score = _held_out_alignment(fit, standardize(x[held_out]), targets[held_out], False)
    return Selection(importances > threshold, importances, None, fit, score)


def start_params(kernel: Kernel, key: Array, **options: float) -> Any:
    """`kernel.init`; only a circuit knows a `spread` and a `scale`."""
    return kernel.init(key, **options) if isinstance(kernel, CircuitKernel) else kernel.init(key)


def train_briefly(kernel: Kernel, x: Any, targets: np.ndarray, key: Array, **options: Any) -> Fit:
    """One short round on standardised columns, from angles small enough to keep the signal."""
    options |= {"optimizer": adam(0.05), "max_rounds": 1, "progress": False}
    start = start_params(kernel, key, spread=1.0, scale=0.7)
    return train(kernel, x, targets, key=key, start=start, **options)


def _held_out_alignment(fit: Fit, x: np.ndarray, targets: np.ndarray, centered: bool) -> float:
    if (targets == targets[0]).all():
        return 0.0
    return float(
        alignment(fit.kernel, fit.params, x, targets, weights=fit.weights, centered=centered)
    )
