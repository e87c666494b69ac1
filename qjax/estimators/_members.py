"""The parts of a fitted predictor. They import nothing that only training needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qjax._learning import Scaler, tame_range

from ._embeddings import Embedding

_ROWS_AT_ONCE = 2048
_TREND_VARIANCE = 10.0  # against 1 for the Gaussian kernel, so the trend is barely penalised
_TREND_REACH = 5.0  # times the training rows' reach; further cells are wild


@dataclass(frozen=True, eq=False)
class Trend:
    """Unclipped columns for a linear term, which follows a long tail where angles cannot."""

    centre: np.ndarray
    factors: np.ndarray
    limits: np.ndarray  # a cell further than this from the centre is read as the centre

    @staticmethod
    def learn(x: np.ndarray) -> Trend:
        centre = np.median(x, axis=0).astype(float)
        ranges = np.array([tame_range(column) for column in x.T]).T
        limits = _TREND_REACH * np.abs(ranges - centre).max(axis=0)
        spreads = Trend(centre, np.ones(len(centre)), limits)(x).std(axis=0)
        factors = np.sqrt(_TREND_VARIANCE / len(centre)) / np.where(spreads > 0, spreads, np.inf)
        return Trend(centre, factors, limits)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        centred = x - self.centre
        return np.where(np.abs(centred) <= self.limits, centred, 0) * self.factors


def trend_features(trend: Trend | None, x: np.ndarray) -> np.ndarray:
    """(rows, columns), or (rows, 0) without a trend."""
    return np.empty((len(x), 0)) if trend is None else trend(x)


@dataclass(frozen=True, eq=False)
class Member:
    """exp(-γ·distance to each of `centres`) @ `coefficients` + `intercepts`, and any trend."""

    embedding: Embedding
    gamma: float
    strength: float
    centres: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    slopes: np.ndarray | None  # of the trend's features
    calibration: float | None  # turns margins into log-odds; files of version 1 lack it
    # A chain's form is the planner's choice, which a saved model must not depend on. So where rows
    # embed as chains, `centres` holds the scaled rows themselves.
    centres_are_rows: bool

    def __call__(self, x: np.ndarray, linear: np.ndarray) -> np.ndarray:
        centres = self.embedding(self.centres) if self.centres_are_rows else self.centres
        parts = similarities(self.embedding, self.gamma, x, centres)
        outputs = np.concatenate([part @ self.coefficients for _, part in parts]) + self.intercepts
        return outputs if self.slopes is None else outputs + linear @ self.slopes


class Predictions:
    """What a predictor does with its fitted attributes, on rows that are checked already."""

    scaler_: Scaler
    trend_: Trend | None
    members_: list[Member]
    classes_: np.ndarray  # a classifier's, with the code of each in `class_order_`
    class_order_: np.ndarray

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        scaled = self.scaler_(x)
        for member in self.members_:
            member.embedding.check_rows(scaled)
        return scaled

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        scaled, linear = self._scaled(x), trend_features(self.trend_, x)
        return np.sum([member(scaled, linear) for member in self.members_], axis=0)

    def _log_probabilities(self, x: np.ndarray) -> np.ndarray:
        return log_probabilities(self._outputs(x), len(self.classes_))[:, self.class_order_]


def similarities(
    embedding: Embedding, gamma: float, x: np.ndarray, centres: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Slices of the rows, each with its kernel values against the embedded `centres`."""
    for start in range(0, len(x), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        yield rows, np.exp(-gamma * embedding.distances(embedding(x[rows]), centres))


def log_probabilities(log_odds: np.ndarray, n_classes: int) -> np.ndarray:
    """From the log-odds of each pair of classes; exact where these agree with each other."""
    first, second = np.triu_indices(n_classes, 1)
    against = np.zeros((len(log_odds), n_classes, n_classes))
    against[:, first, second], against[:, second, first] = -log_odds, log_odds
    scores = -np.logaddexp.reduce(against, axis=2)
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
