"""How unlikely a sum over rows is by chance.

Every test asks whether S = Σ feature · target is far from 0, and answers with a deviance: a number
that is χ² under the null, with a degree of freedom for each column of the target. A p-value is
read far out in the tail, where the normal law is wrong for few, rare or dependent values. So each
deviance is the least of several, of which each is safe against one of those.
"""

import numpy as np
from scipy.special import xlog1py
from scipy.stats import chi2

from qjax._learning import Units

_TINY = 1e-30
# A correlation in single precision cannot be told from 1 more closely than this.
_ROUNDING = 1e-6


def column_deviances(waves: np.ndarray, targets: np.ndarray, units: Units) -> np.ndarray:
    """(m,) for `waves` (m, N) that each read one column, against `targets` (N, k).

    If the column is unrelated to the target, its values could be in any order. That gives the
    variance, skew and kurtosis of S.
    """
    n_rows = len(targets)
    waves, targets = standardized(waves), standardized(targets.T)
    z = (waves @ targets.T).astype(float) / np.sqrt(n_rows)
    (wave_skew, wave_kurtosis), (skew, kurtosis) = _shape(waves), _shape(targets)
    squares = np.minimum(
        z**2 * _skewed_tail(z * np.outer(wave_skew, skew) / np.sqrt(n_rows)),
        z**2 * _heavy_tail(z**2 * np.outer(wave_kurtosis, kurtosis) / n_rows),
    )
    return _over_units(squares / n_rows, waves, targets, units)


def product_deviances(features: np.ndarray, targets: np.ndarray, units: Units) -> np.ndarray:
    """(m,) for `features` (m, N) that read several columns, against `targets` (N, k).

    A few rows can carry such a sum, so its variance is at least that of the rows' own terms.
    """
    features, targets = standardized(features), standardized(targets.T)
    n_rows = features.shape[1]
    variances = np.maximum(features**2 @ targets.T**2, n_rows)
    squares = (features @ targets.T).astype(float) ** 2 / variances
    return _over_units(squares / n_rows, features, targets, units)


def sum_deviances(terms: np.ndarray, units: Units) -> np.ndarray:
    """(m,), with one degree of freedom, that the rows of `terms` (m, N) have a mean above 0."""
    squares = np.maximum(terms.sum(axis=1), 0) ** 2 / (np.sum(terms**2, axis=1) + _TINY)
    n_rows = terms.shape[1]
    return _over_units(squares[:, None] / n_rows, terms, np.ones((1, n_rows)), units)


def log_tail(deviances: np.ndarray, freedom: int) -> np.ndarray:
    """The logarithm of the p-value, or its leading term where that underflows."""
    logs = chi2.logsf(deviances, freedom)
    return np.where(np.isfinite(logs), logs, -deviances / 2)


def standardized(series: np.ndarray) -> np.ndarray:
    """Each row of (m, N) with mean 0 and variance 1, or 0 if it varies only by rounding."""
    series = series.astype(np.float32, order="C")
    series -= series.mean(axis=1, keepdims=True)
    spreads = np.sqrt(np.einsum("mn,mn->m", series, series) / series.shape[1])
    series /= np.where(spreads > 1e-4, spreads, np.inf)[:, None]
    return series


def _shape(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The skew and any excess kurtosis of standardised rows."""
    squares, n_rows = series**2, series.shape[1]
    kurtosis = np.einsum("mn,mn->m", squares, squares) / n_rows
    return np.einsum("mn,mn->m", squares, series) / n_rows, np.maximum(kurtosis - 3, 0)


def _skewed_tail(z_by_skew: np.ndarray) -> np.ndarray:
    """The deviance of a Poisson count with this skew, as a share of z²."""
    excess = np.maximum(z_by_skew, 1e-4)
    return 2 * (xlog1py(1 + excess, excess) - excess) / excess**2


def _heavy_tail(square_by_kurtosis: np.ndarray) -> np.ndarray:
    """The same for a difference of two Poisson counts with this kurtosis."""
    excess = np.sqrt(np.maximum(square_by_kurtosis, 1e-6))
    return 2 * (excess * np.arcsinh(excess) - np.hypot(1, excess) + 1) / excess**2


def _over_units(
    squared_correlations: np.ndarray, features: np.ndarray, targets: np.ndarray, units: Units
) -> np.ndarray:
    """Deviances from (m, k) squared correlations, discounted if the rows of a unit move as one."""
    n_rows = features.shape[1]
    deviances = n_rows * _coin_deviance(squared_correlations)
    if units.count == n_rows:
        return deviances.sum(axis=1)
    sizes = np.bincount(units.labels)
    for deviance, target in zip(deviances.T, targets, strict=True):
        terms = features * target
        sums = units.sums(terms.T).astype(float)
        total, of_units = sums.sum(axis=0), np.sum(sums**2, axis=0) + _TINY
        # The design effect: how many rows are worth one independent row.
        of_rows = np.einsum("mn,mn->m", terms, terms).astype(float) + _TINY
        between = np.sum((sums - np.outer(sizes, total / n_rows)) ** 2, axis=0)
        within = np.maximum(of_rows - total**2 / n_rows, 0)
        design_effect = (between + 1e-3 * of_units) / (within + 1e-3 * of_rows)
        # Student's t on the units' sums, by Wallace's approximation.
        unexplained = np.maximum(1 - total**2 / (units.count * of_units), _ROUNDING)
        student = -max(units.count - 1.5, 0) * np.log(unexplained)
        discounted = np.minimum(deviance / np.maximum(design_effect, 1), student)
        # At worst a unit is worth one row. That spares a rare class when a few rows are copies.
        unit_sizes = terms**2 @ sizes[units.labels].astype(np.float32) / of_rows
        deviance[:] = np.maximum(discounted, deviance / np.maximum(unit_sizes, 1))
    return deviances.sum(axis=1)


def _coin_deviance(squared_correlations: np.ndarray) -> np.ndarray:
    """For each row, the deviance of fair coins that agree this well: the widest tail of signs."""
    correlations = np.sqrt(np.minimum(squared_correlations, 1))
    return xlog1py(1 + correlations, correlations) + xlog1py(1 - correlations, -correlations)
