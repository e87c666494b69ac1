"""Held-out scores, with intervals that count only units of rows as independent."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from qjax._learning import Units, mean_and_error


class Score(NamedTuple):
    """A held-out score.

    Attributes:
        value: the score.
        interval: its 95% interval, or None if one unit alone was held out.
    """

    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class HeldOutScores:
    """Three models, fitted on the same rows and scored on the same others.

    The intervals cover the chance in which rows were held out, for these fitted models.

    Attributes:
        metric: "accuracy" or "R²".
        qjax: the quantum kernel on the columns that were chosen from the training rows.
        baseline: a grid-searched RBF support vector machine on all columns.
        majority: always the training rows' commonest class, or their mean.
        training_rows, test_rows: how many rows each part has.
        test_units: how many independent units the test rows form.
    """

    metric: Literal["accuracy", "R²"]
    qjax: Score
    baseline: Score
    majority: Score
    training_rows: int
    test_rows: int
    test_units: int

    def to_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`: each score is a number, and `intervals` holds the rest."""
        scores = {name: part for name, part in vars(self).items() if isinstance(part, Score)}
        values = {name: score.value for name, score in scores.items()}
        intervals = {name: score.interval for name, score in scores.items()}
        return vars(self) | values | {"intervals": intervals}


def accuracy(truth: np.ndarray, predicted: np.ndarray, units: Units) -> Score:
    """With Wilson's interval, on as many independent rows as would give this standard error."""
    share, error = mean_and_error(truth == predicted, units)
    if units.count < 2:
        return Score(share, None)
    n_rows = min(share * (1 - share) / error**2, len(truth)) if error > 0 else units.count
    pull = _quantile(units) ** 2 / n_rows
    centre, reach = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return Score(
        share, (max((centre - reach) / (1 + pull), 0), min((centre + reach) / (1 + pull), 1))
    )


def r_squared(truth: np.ndarray, predicted: np.ndarray, units: Units) -> Score:
    """With the delta method's interval on log(1 - R²), so that it cannot pass 1."""
    misses, spreads = (truth - predicted) ** 2, (truth - truth.mean()) ** 2
    if not spreads.any():
        raise ValueError("The target has one value in all the held-out rows.")
    unexplained = float(misses.mean() / spreads.mean())
    if units.count < 2 or not unexplained:
        return Score(1 - unexplained, None)
    error = mean_and_error(misses / misses.mean() - spreads / spreads.mean(), units)[1]
    factor = float(np.exp(_quantile(units) * error))
    return Score(1 - unexplained, (1 - unexplained * factor, 1 - unexplained / factor))


def _quantile(units: Units) -> float:
    return float(stdtrit(units.count - 1, 0.975))
