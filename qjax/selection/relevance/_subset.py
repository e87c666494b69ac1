"""A compact subset of the relevant columns that keeps the held-out score.

Among correlated columns many subsets score alike, and a search for the very smallest returns
another one for each sample of rows. So only a few nested subsets are scored, each made by a rule.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy import linalg

from qjax._learning import Units, mean_and_error

from ..training import solve_on_working_set
from ._elimination import Terms, irreplaceable
from ._evidence import standardized
from ._table import Findings
from ._trained import FoldKernel, ridge_slopes

_MOST_COLUMNS, _MOST_ROWS = 200, 4000  # of the relevant columns, the strongest are modelled
_ROWS_FOR_A_COLUMN = 3  # with fewer, least squares cannot say what explains a column
_UNEXPLAINED = 0.75  # with this much of its variance its own, no other column can stand in
_NEAR_COPY = 0.9  # a squared correlation
_AS_STRONG = 0.5  # a near copy with this share of the evidence may lead
_PENALTIES = tuple(np.logspace(-5, 1, 7))
_TOLERANCE, _STANDARD_ERRORS = 0.01, 1.0  # the first is a share of the target's variance


class Ladder(NamedTuple):
    """Nested subsets of the relevant columns, and each column's share of the weight step."""

    rungs: list[np.ndarray]
    weights: np.ndarray  # (d,)
    terms: Terms


def build_ladder(
    scores: np.ndarray, findings: Findings, relevant: np.ndarray, log_p: np.ndarray
) -> Ladder:
    """The needed columns; those and the weight step's; one of each set of near copies; and all.

    `relevant` holds column numbers, strongest first.
    """
    rows = slice(None, None, -(-len(scores) // _MOST_ROWS))
    terms = _terms(findings, relevant[:_MOST_COLUMNS])
    sample = {columns: values[:, rows] for columns, values in terms.items()}
    standard, targets = standardized(scores[rows, relevant].T), findings.explained[rows]
    correlations = standard @ standard.T / standard.shape[1]
    singles: Terms = {columns: values for columns, values in sample.items() if len(columns) == 1}
    needed = np.union1d(
        relevant[_stand_alone(correlations, len(targets))], irreplaceable(singles, targets)
    ).astype(int)
    leaders = relevant[_leaders(correlations, relevant, needed, -log_p[relevant])]
    weights = _column_weights(_within(sample, leaders), targets, len(log_p))
    rungs = [
        needed,
        np.union1d(needed, np.flatnonzero(weights)),
        np.sort(leaders),
        np.sort(relevant),
    ]
    by_size = {len(rung): rung for rung in rungs if len(rung)}
    return Ladder(list(by_size.values()), weights, terms)


def lowest_good_rung(
    ladder: Ladder, kernels: list[FoldKernel], table: np.ndarray, targets: np.ndarray, units: Units
) -> np.ndarray:
    """The smallest subset whose held-out loss is not clearly above the best subset's."""
    if len(ladder.rungs) == 1:
        return ladder.rungs[0]
    losses = [
        _held_out_losses(rung, ladder.terms, kernels, table, targets) for rung in ladder.rungs
    ]
    best = min(losses, key=np.mean)
    units = units.take(np.concatenate([kernel.fold[1] for kernel in kernels]))
    rises = (mean_and_error(loss - best, units) for loss in losses)
    good = [rise <= _TOLERANCE + _STANDARD_ERRORS * error for rise, error in rises]
    return ladder.rungs[good.index(True)]


def _terms(findings: Findings, columns: np.ndarray) -> Terms:
    """The terms of the circuit's first layer: each column's waves, and the significant effects."""
    waves = findings.waves
    features: dict[tuple[int, ...], list[np.ndarray]] = defaultdict(list)
    for index in np.flatnonzero(np.isin(waves.columns, columns)):
        features[(int(waves.columns[index]),)].append(waves.values[index])
    for effect in findings.effects:
        features[effect.columns].append(effect.values)
    return _within({key: standardized(np.array(rows)) for key, rows in features.items()}, columns)


def _within(terms: Terms, columns: np.ndarray) -> Terms:
    allowed = set(columns.tolist())
    return {key: values for key, values in terms.items() if allowed.issuperset(key)}


def _stand_alone(correlations: np.ndarray, n_rows: int) -> np.ndarray:
    """A mask of the columns that the others hardly explain, allowing for their fit by chance."""
    count = len(correlations)
    if count * _ROWS_FOR_A_COLUMN > n_rows:
        return np.zeros(count, bool)
    own = 1 / linalg.inv(correlations + 1e-4 * np.eye(count)).diagonal()
    return own * n_rows / (n_rows - count + 1) > _UNEXPLAINED


def _leaders(
    correlations: np.ndarray, columns: np.ndarray, needed: np.ndarray, evidence: np.ndarray
) -> np.ndarray:
    """A mask of the `needed` columns, and of one column for each other set of near copies.

    Chance decides which of those is strongest, so the table's first leads unless it is much weaker.
    """
    near = correlations**2 > _NEAR_COPY
    np.fill_diagonal(near, True)
    leads = np.isin(columns, needed)
    waiting = ~near[leads].any(axis=0)
    while waiting.any():
        strongest = waiting.argmax()
        strong = evidence >= min(evidence[strongest] * _AS_STRONG, evidence[strongest])
        rivals = np.flatnonzero(waiting & near[strongest] & strong)
        leader = rivals[columns[rivals].argmin()]
        leads[leader] = True
        waiting &= ~near[leader]
    return leads


def _column_weights(terms: Terms, targets: np.ndarray, n_columns: int) -> np.ndarray:
    """The weight step on the terms. A column gets the alignment that its terms give."""
    weights = np.zeros(n_columns)
    if not terms:
        return weights
    features = np.vstack([*terms.values()], dtype=float)
    starts = np.cumsum([0, *map(len, terms.values())])[:-1]
    between = np.add.reduceat(np.add.reduceat((features @ features.T) ** 2, starts), starts, 1)
    norms = np.sqrt(between.diagonal()) + 1e-12
    gains = np.add.reduceat(np.sum((features @ targets) ** 2, axis=1), starts) / norms
    solution = solve_on_working_set(between / np.outer(norms, norms), gains / (gains.max() or 1))
    for columns, share in zip(terms, solution * gains, strict=True):
        weights[list(columns)] += share
    return weights


def _held_out_losses(
    columns: np.ndarray,
    terms: Terms,
    kernels: list[FoldKernel],
    table: np.ndarray,
    targets: np.ndarray,
) -> np.ndarray:
    """Each held-out row's squared error, of ridge regression that sees only `columns`.

    It reads their terms and the trained kernel, whose other inputs are estimated from them.
    """
    terms = _within(terms, columns)
    modelled = columns[np.isin(columns, [column for key in terms for column in key])]
    first_layer = np.vstack([standardized(table[:, modelled].T), *terms.values()]).T
    errors = []
    for kernel in kernels:
        rows, n_training = np.concatenate(kernel.fold), len(kernel.fold[0])
        inputs, known = kernel.inputs(table, rows), first_layer[rows, : len(modelled)].astype(float)
        estimates = known @ ridge_slopes(known, inputs, [1e-4])[0] + inputs.mean(axis=0)
        estimates = estimates.clip(inputs.min(axis=0), inputs.max(axis=0))
        trained = kernel.features(np.where(np.isin(kernel.fit.columns, columns), inputs, estimates))
        parts = (trained, first_layer[rows])
        features = np.hstack([part / (np.linalg.norm(part.std(axis=0)) or 1) for part in parts])
        features -= features[:n_training].mean(axis=0)
        wanted = targets[rows] - targets[kernel.fold[0]].mean(axis=0)
        slopes = np.array(ridge_slopes(features[:n_training], wanted[:n_training], _PENALTIES))
        # A class that is predicted beyond its label is no error.
        guesses = (features[n_training:] @ slopes).clip(wanted.min(axis=0), wanted.max(axis=0))
        errors.append(np.sum((guesses - wanted[n_training:]) ** 2, axis=2))
    return min(np.hstack(errors), key=np.mean)
