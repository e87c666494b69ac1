"""Columns as angles, in a way that wild cells and long tails cannot spoil."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from qjax._numerics import real_dtype

_CLIP = 3.0  # standard deviations; an angle much beyond would wrap around the circle
_MOST_KNOTS = 128  # between as many, interpolation misses a normal score by about 0.01
# A lognormal sample has a gap this wide before its largest value a few times in a thousand.
_WILD_GAP = 5.0
# The correlation with its normal scores is 0.98 for a uniform column, 0.90 for an exponential one
# and 0.76 for a lognormal one.
_SKEWED_BELOW = 0.9
_ROUNDING = 1e-13  # a column that varies by less of its size is constant


def normal_scores(x: np.ndarray) -> np.ndarray:
    """Each column's Φ⁻¹(midrank / (n + 1)), standardised and clipped at ±3, in the shape of `x`."""
    table = np.asarray(x).reshape(len(x), -1)
    scores = np.empty(table.shape)
    for index, column in enumerate(table.T):
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        scores[:, index] = _scores_of_levels(counts)[places]
    return scores.reshape(np.shape(x))


def _scores_of_levels(counts: np.ndarray) -> np.ndarray:
    """The normal score of each distinct value, from how often each occurs, in rising order."""
    shares = counts / counts.sum()
    scores = ndtri((np.cumsum(counts) - (counts - 1) / 2) / (counts.sum() + 1))
    scores -= shares @ scores
    return np.clip(scores / (np.sqrt(shares @ scores**2) or 1), -_CLIP, _CLIP)


def skewed_columns(x: np.ndarray) -> np.ndarray:
    """A mask of the columns whose long tail or wild cells squeeze their other values together."""
    centred = x - x.mean(axis=0, dtype=float)
    centred /= np.maximum(np.abs(centred).max(axis=0), np.finfo(float).tiny)
    scores = normal_scores(x)
    covariances = np.mean(centred * scores, axis=0)
    return covariances < _SKEWED_BELOW * centred.std(axis=0) * scores.std(axis=0)


def without_wild_targets(y: np.ndarray) -> np.ndarray:
    """Numbers to predict, with any wild one moved to the nearest other, and a warning if so."""
    y = np.asarray(y, float)
    tame = np.clip(y, *tame_range(y, most_wild=0.01))  # more than a few are a mode of their own
    if len(rows := np.flatnonzero(tame != y)):
        warnings.warn(
            f"`y` has {len(rows)} value(s) far from all the others, such as {y[rows[0]]:g} in row "
            f"{rows[0]}. That one is read as {tame[rows[0]]:g}, so that it cannot decide the fit.",
            stacklevel=3,
        )
    return tame


def tame_range(values: np.ndarray, most_wild: float = 0.2) -> tuple[float, float]:
    """The least and the greatest of the values that are not wild.

    Wild values, such as 9999 for "missing", lie five times as far from the median as all nearer
    ones, and are at most the share `most_wild`, or one. A long tail has no such gap, and stays.
    """
    distances = np.abs(values - np.median(values))
    ordered = np.sort(distances[distances > 0])
    if len(ordered) >= 10:  # among fewer, wide gaps come by chance
        outer = ordered[-1 - max(int(most_wild * len(ordered)), 1) :]
        before_gaps = outer[:-1][outer[1:] > _WILD_GAP * outer[:-1]]
        values = values[distances <= before_gaps.min(initial=np.inf)]
    return float(values.min()), float(values.max())


@dataclass(frozen=True, eq=False)
class Scaler:
    """(x - mean) / spread within [low, high]; the `ranked` columns get normal scores instead.

    A column that was constant in training has low = high, so later values have no effect.
    """

    mean: np.ndarray
    spread: np.ndarray
    low: np.ndarray | float
    high: np.ndarray | float
    ranked: tuple[int, ...]
    knots: np.ndarray  # (ranked columns, 2, knots): training values, and their scores

    @staticmethod
    def learn(
        x: np.ndarray, ranks: bool | np.ndarray = False, as_given: bool | np.ndarray = False
    ) -> Scaler:
        """Give each column mean 0 and variance 1, leaving its wild cells out of both.

        `ranks` and `as_given` are masks of columns, or one value for all. The first get normal
        scores, and the second stay as they are.
        """
        n_columns = x.shape[1]
        as_given = np.broadcast_to(as_given, n_columns)
        by_rank = np.broadcast_to(ranks, n_columns) & ~as_given
        mean, spread = np.zeros(n_columns), np.ones(n_columns)
        high = np.where(as_given, np.inf, _CLIP)
        low, knots = -high, {}
        for index in range(n_columns):
            column = x[:, index].astype(float)
            if np.ptp(column) <= _ROUNDING * abs(column[0]):
                low[index] = high[index] = column[0] if as_given[index] else 0
            elif by_rank[index]:
                knots[index] = _knots(column)
            elif not as_given[index]:
                least, greatest = tame_range(column)
                tame = column[(least <= column) & (column <= greatest)]
                size = np.abs(tame).max()  # divided out, so that no square overflows
                mean[index], spread[index] = tame.mean(), size * np.std(tame / size)
        return Scaler(mean, spread, low, high, tuple(knots), np.array([*knots.values()]))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        scores = x - self.mean
        scores /= self.spread
        for column, (values, levels) in zip(self.ranked, self.knots, strict=True):
            scores[:, column] = np.interp(x[:, column], values, levels)
        np.clip(scores, self.low, self.high, out=scores)
        # Columns as given keep their digits, so the kernel can refuse an angle that it would round.
        return scores.astype(real_dtype()) if np.isfinite(self.high).all() else scores


def _knots(column: np.ndarray) -> np.ndarray:
    """(2, knots): values evenly spaced in score, with their scores. The last repeats to fill."""
    values, counts = np.unique(column, return_counts=True)
    scores = _scores_of_levels(counts)
    kept = np.minimum(np.arange(_MOST_KNOTS), len(values) - 1)
    if len(values) > _MOST_KNOTS:
        kept = np.searchsorted(scores, np.linspace(scores[0], scores[-1], _MOST_KNOTS))
    return np.array([values[kept], scores[kept]])


def columns_as_given(kernel: object, n_columns: int) -> np.ndarray:
    """A mask of the columns that a kernel's circuit must get unscaled.

    A column that enters only as `scale(i) * column(j)` has a trained scale, and suits any range.
    Any other use, such as `arccos` of it, was written for the range of the user's own data.
    """
    as_given = np.zeros(n_columns, bool)
    gates = getattr(getattr(kernel, "circuit", None), "gates", ())
    terms = [gate.angle for gate in gates if gate.angle is not None]
    while terms:
        term = terms.pop()
        if term.op == "+":
            terms += term.args
        elif term.op != "*" or {factor.op for factor in term.args} != {"scale", "column"}:
            as_given[[column for column in term.indices("column") if column < n_columns]] = True
    return as_given
