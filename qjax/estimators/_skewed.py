"""How a predictor reads its skewed columns, as a quick classical model decides on held-out rows."""

from itertools import product

import numpy as np

from qjax._learning import Fold, Scaler, Units, mean_and_error, skewed_columns

from ._embeddings import squared_distances
from ._machines import RidgeMachine, held_out_outputs
from ._members import Trend, trend_features

_ROWS_TO_SEE_SKEW = 5000
_MOST_TRAINING_ROWS, _MOST_HELD_OUT_ROWS = 600, 400  # in each fold
_GAMMAS, _STRENGTHS = (0.05, 0.5), (1.0, 30.0)


def choose_scaling(
    x: np.ndarray,
    targets: np.ndarray,
    units: Units,
    folds: list[Fold],
    as_given: np.ndarray,
    may_extrapolate: bool,
) -> tuple[Scaler, Trend | None]:
    """The circuit's scaler, and a linear trend to go beside the circuit if one helps.

    Skewed columns get normal scores, unless standardising them, or adding a trend, does better
    by a standard error. A safe default matters, as this model misses most interactions.
    """
    skewed = skewed_columns(x[np.concatenate(folds[0])[:_ROWS_TO_SEE_SKEW]]) & ~as_given
    by_rank = Scaler.learn(x, ranks=skewed, as_given=as_given)
    if not skewed.any():
        return by_rank, None
    choices: list[tuple[Scaler, Trend | None]] = [(by_rank, None)]
    choices.append((Scaler.learn(x, as_given=as_given), None))
    if may_extrapolate:
        choices.append((by_rank, Trend.learn(x)))
    folds = [(rows[:_MOST_TRAINING_ROWS], rest[:_MOST_HELD_OUT_ROWS]) for rows, rest in folds]
    losses = [
        _held_out_losses(*choice, x, targets.reshape(len(x), -1), folds) for choice in choices
    ]
    best = int(np.argmin(np.mean(losses, axis=1)))
    held_out = np.concatenate([rest for _, rest in folds])
    gain, error = mean_and_error(losses[0] - losses[best], units.take(held_out))
    return choices[best if gain > error else 0]


def _held_out_losses(
    scaler: Scaler, trend: Trend | None, x: np.ndarray, targets: np.ndarray, folds: list[Fold]
) -> np.ndarray:
    """Each held-out row's squared error, for the best of a few Gaussian kernel ridge models."""
    losses: dict[tuple[float, float], list[np.ndarray]] = {
        setting: [] for setting in product(_GAMMAS, _STRENGTHS)
    }
    for rows, held_out in folds:
        both = x[np.concatenate([rows, held_out])]
        scaled, linear = scaler(both).astype(float), trend_features(trend, both)
        distances = squared_distances(scaled, scaled[: len(rows)])
        distances /= scaled[: len(rows)].var(axis=0).sum() or 1
        of_trend = linear @ linear[: len(rows)].T
        for gamma in _GAMMAS:
            values = np.exp(-gamma * distances) + of_trend
            outputs = held_out_outputs(RidgeMachine(), values, targets[rows], _STRENGTHS)
            for strength, output in zip(_STRENGTHS, outputs, strict=True):
                losses[gamma, strength].append(np.sum((output - targets[held_out]) ** 2, axis=1))
    return min(map(np.concatenate, losses.values()), key=np.mean)
