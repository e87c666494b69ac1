"""Telling a series, whose neighbouring rows depend on each other, from a table that is sorted.

The measure is a(h) = 1 - γ(h) / γ(far), where the variogram γ(h) is the mean squared difference
between rows h apart, and "far" is about a twentieth of the table. Unlike the autocorrelation, it
is barely moved by the slow trend that sorting brings.
"""

import numpy as np
from scipy.special import ndtri

from ._scaling import normal_scores

_FEWEST_ROWS = 60
_FEWEST_BLOCKS = 5  # one for each fold
_MEMORIES_IN_A_BLOCK = 4  # so that most of a block's rows are out of its neighbours' reach
_FALSE_ALARMS = 0.002  # for the target, and again for all the columns together
_MOST_SORT_KEYS = 10
_MOST_LAGS = 64  # at which a(h) is measured; it is interpolated between them


def count_blocks(x: np.ndarray, y: np.ndarray, classes: bool) -> int:
    """How many contiguous blocks are nearly independent, or 0 if the rows are no series.

    Only dependence in both the target and a column can pass for signal. `y` holds numbers, or
    class codes in order of first appearance.
    """
    n_rows = len(y)
    if n_rows < _FEWEST_ROWS or _reversals(y) == 0:
        return 0
    of_target = _correlation(y if classes else normal_scores(y), classes)
    if of_target[0] <= _critical_value(n_rows, 1):
        return 0
    columns = _unsorted_columns(x)
    if not columns.size:
        return 0
    of_neighbours = 1 - _variogram(columns, 1) / _far_variogram(columns)
    if of_neighbours.max() <= _critical_value(n_rows, len(of_neighbours)):
        return 0
    of_column = _correlation(columns[:, of_neighbours.argmax()], classes=False)
    memory = 1 + 2 * np.maximum(of_target, 0) @ np.maximum(of_column, 0)  # in rows
    return max(int(n_rows / (_MEMORIES_IN_A_BLOCK * memory)), _FEWEST_BLOCKS)


def _critical_value(n_rows: int, n_tests: int) -> float:
    """Between independent rows, a(1) is normal with a variance of about 1.2 / n."""
    return -ndtri(_FALSE_ALARMS / n_tests) * np.sqrt(1.2 / n_rows)


def _reversals(values: np.ndarray) -> np.ndarray:
    """How many steps from row to row go against the main direction."""
    rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
    return np.minimum(rises.sum(axis=0), falls.sum(axis=0))


def _unsorted_columns(x: np.ndarray) -> np.ndarray:
    """Normal scores of the columns that the table is not sorted by, less the trend along those."""
    # One reversal is allowed: a sorted category's indicator has one, and so do filled gaps.
    scores, is_sorted = normal_scores(x), _reversals(x) <= 1
    keys, others = scores[:, is_sorted], scores[:, ~is_sorted]
    keys = keys[:, np.argsort(-keys.var(axis=0))[:_MOST_SORT_KEYS]]
    cubic = np.column_stack([np.ones(len(x)), keys, keys**2, keys**3])
    others -= cubic @ np.linalg.lstsq(cubic, others)[0]
    return others[:, others.std(axis=0) > 1e-3]


def _variogram(values: np.ndarray, lag: int, classes: bool = False) -> np.ndarray:
    differences = values[lag:] - values[:-lag]
    return np.mean(differences != 0 if classes else differences**2, axis=0)


def _far_variogram(values: np.ndarray, classes: bool = False) -> np.ndarray:
    """A mean over several lags, which is less noisy than one and cannot fall on a period."""
    lags = np.linspace(len(values) / 30, len(values) / 15, 8).round().astype(int)
    return np.mean([_variogram(values, lag, classes) for lag in lags], axis=0) + 1e-12


def _correlation(values: np.ndarray, classes: bool) -> np.ndarray:
    """a(1), a(2), ... up to the far lag, for one column."""
    far = len(values) // 20
    lags = np.unique(np.geomspace(1, far, _MOST_LAGS).round().astype(int))
    variogram = np.interp(
        np.arange(1, far + 1), lags, [_variogram(values, h, classes) for h in lags]
    )
    return 1 - variogram / _far_variogram(values, classes)
