"""Feature selection from end to end: by tests, or by the paper's score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jax import Array

from qjax._learning import Fold, Scaler, Units, columns_as_given, normal_scores
from qjax._numerics import host_generator, next_power_of_two
from qjax._progress import progress_bar
from qjax.kernels import Kernel, alignment

from ._brief import start_params, train_briefly
from ._importance import cone_importance
from .relevance import (
    Findings,
    FoldKernel,
    build_ladder,
    cutoff,
    examine,
    kernel_log_p,
    lowest_good_rung,
    seat,
)
from .training import Fit, train

# Training sees a table of one length and of one of three widths, so that tables share programs.
_WIDTHS = (4, 8, 16)
_TRAINING_ROWS, _BATCH_ROWS = 1024, 128
_DITHER = 1e-3  # against targets of variance 1
_MOST_RIDGE_ROWS, _MOST_HELD_OUT_ROWS = 2000, 1000  # in a fold


@dataclass(frozen=True, eq=False)
class Selection:
    relevant: np.ndarray  # a mask
    compact: np.ndarray  # a mask within it
    best_first: np.ndarray  # every column's number
    importances: np.ndarray
    fit: Fit  # of the first fold
    held_out_alignment: float
    p_values: np.ndarray | None = None
    cutoff: float | None = None
    interactions: tuple[tuple[int, ...], ...] = ()


def select_by_tests(
    kernel: Kernel | Callable[[int], Kernel],
    x: np.ndarray,
    targets: np.ndarray,
    units: Units,
    folds: list[Fold],
    alpha: float,
    *,
    key: Array,
    progress: bool,
    **options: Any,
) -> Selection:
    """Screen the table, train a kernel in each fold, test, and choose a subset.

    `kernel` either reads every column in its place, or makes the kernel for a number of columns.
    """
    n_columns, random = x.shape[1], host_generator(key)
    scores = normal_scores(x)
    findings = examine(scores, targets, units, alpha)
    as_given = columns_as_given(kernel, n_columns)
    table = np.where(as_given, x, scores) if as_given.any() else scores

    kernels = []
    with progress_bar(progress, len(folds), "folds") as bar:
        for fold, fold_key in zip(folds, jax.random.split(key, len(folds)), strict=True):
            fold = fold[0][:_MOST_RIDGE_ROWS], fold[1][:_MOST_HELD_OUT_ROWS]
            if isinstance(kernel, Kernel):
                columns, its_kernel = np.arange(n_columns), kernel
            else:
                columns = _seated_columns(findings, fold[0], alpha)
                its_kernel = kernel(len(columns))
            fit = _train(its_kernel, table, columns, findings.explained, fold[0], fold_key, options)
            kernels.append(FoldKernel(fit, fold))
            bar.update()

    of_kernel = kernel_log_p(kernels, table, findings.targets, findings.residuals, units, random)
    log_p = np.minimum(findings.log_p, of_kernel - np.log(findings.kernel_share))
    p_values = np.exp(np.minimum(log_p, 0))
    limit = cutoff(p_values, findings, units, alpha, random)
    relevant = (p_values <= limit) & (log_p < 0)
    compact, weights = np.zeros(n_columns, bool), np.zeros(n_columns)
    if relevant.any():
        strongest_first = np.argsort(log_p, kind="stable")[: relevant.sum()]
        ladder = build_ladder(scores, findings, strongest_first, log_p)
        compact[lowest_good_rung(ladder, kernels, table, findings.explained, units)] = True
        weights = ladder.weights
    evidence = np.maximum(-log_p, 0)
    return Selection(
        relevant,
        compact,
        np.lexsort((log_p, -weights, ~relevant, ~compact)),
        evidence / (evidence.sum() or 1),
        kernels[0].fit,
        float(np.mean([each.held_out_alignment(table, findings.explained) for each in kernels])),
        p_values,
        limit,
        tuple(interaction.columns for interaction in findings.interactions),
    )


def _seated_columns(findings: Findings, rows: np.ndarray, alpha: float) -> np.ndarray:
    """The columns of a fold's circuit, in order: the significant ones, then the most promising.

    Only the fold's training `rows` say what is promising, or its held-out rows would test nothing.
    """
    n_columns, waves, targets = len(findings.log_p), findings.waves, findings.residuals[rows]
    matches = np.sum((waves.values[:, rows] @ (targets - targets.mean(axis=0))) ** 2, axis=1)
    promise = np.bincount(waves.columns, matches, n_columns)
    significant = np.where(findings.log_p < np.log(alpha / n_columns), findings.log_p, np.inf)
    width = next((width for width in _WIDTHS if width >= n_columns), _WIDTHS[-1])
    best_first = np.lexsort((-promise, significant))[:width]
    place = {column: number for number, column in enumerate(best_first.tolist())}
    interactions = [
        [place[column] for column in interaction.columns]
        for interaction in findings.interactions
        if place.keys() >= set(interaction.columns)
    ]
    seated = best_first[seat(interactions, -np.arange(len(best_first)))]
    return np.append(seated, np.resize(best_first[::-1], width - len(seated)))


def _train(
    kernel: Kernel,
    table: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    key: Array,
    options: dict[str, Any],
) -> Fit:
    rows = np.resize(rows, _TRAINING_ROWS)
    n_targets = targets.shape[1]
    padded = np.pad(targets[rows], [(0, 0), (0, next_power_of_two(n_targets) - n_targets)])
    # With a rare class, a batch or a whole fold can hold one value, whose alignment is undefined.
    padded[:, 0] += _DITHER * np.cos(np.arange(len(rows)))
    inputs = table[np.ix_(rows, columns)]
    fit = train_briefly(kernel, inputs, padded, key, batch_size=_BATCH_ROWS, **options)
    return replace(fit, columns=tuple(columns.tolist()))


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
    scale = Scaler.learn(x[rows], as_given=columns_as_given(kernel, x.shape[1]))
    two_valued = all(len(np.unique(column)) <= 2 for column in x.T)
    start = start_params(kernel, key, scale=np.pi / 2 if two_valued else 1.0)
    options |= {"centered": False, "train_scales": False}
    fit = train(kernel, scale(x[rows]), targets[rows], key=key, start=start, **options)
    importances, score = cone_importance(kernel, fit.weights), 0.0
    if (targets[held_out] != targets[held_out[0]]).any():
        testing = scale(x[held_out]), targets[held_out]
        score = float(alignment(kernel, fit.params, *testing, weights=fit.weights, centered=False))
    relevant, best_first = importances > threshold, np.argsort(-importances, kind="stable")
    return Selection(relevant, relevant, best_first, importances, fit, score)
