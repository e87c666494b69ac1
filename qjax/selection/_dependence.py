"""Test on held-out rows which columns a trained kernel's predictions depend on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import RidgeCV

from qjax.kernels import Kernel, embed_on_host

from .training import Fit

_REDRAWS = 16
_PENALTIES = np.logspace(-6, 1, 15)  # against features of total variance 1


class Evidence(NamedTuple):
    """For each column, summed over rows: the rise in squared error, and its variance by chance."""

    rise: np.ndarray
    variance: np.ndarray

    @property
    def z(self) -> np.ndarray:
        return self.rise / np.sqrt(np.where(self.variance > 0, self.variance, np.inf))


def redraw_columns(
    fit: Fit,
    train: tuple[np.ndarray, np.ndarray],
    test: tuple[np.ndarray, np.ndarray],
    random: np.random.Generator,
) -> Evidence:
    """Fit ridge regression on the weighted features; then redraw each column of the test rows."""
    (x, targets), (x_test, test_targets) = train, test
    kernel, n_columns = fit.kernel.without_constants(), x.shape[1]
    weights = np.asarray(fit.weights, float)[kernel.term_of_feature]
    active = np.flatnonzero(weights)

    def features(rows: np.ndarray) -> np.ndarray:
        return embed_on_host(kernel, fit.params, rows, features=True, keep=active)

    evidence = Evidence(np.zeros(n_columns), np.zeros(n_columns))
    inputs, factors = features(x), np.sqrt(weights[active])
    if not (spread := np.linalg.norm(inputs.std(axis=0, dtype=float) * factors)):
        return evidence
    factors /= spread
    ridge = RidgeCV(_PENALTIES * len(x), gcv_mode="svd").fit(inputs * factors, targets)
    slopes = (np.atleast_2d(ridge.coef_) * factors).T
    original = features(x_test)
    errors = original @ slopes + ridge.intercept_ - test_targets

    reads = _columns_of_terms(kernel, n_columns)[kernel.term_of_feature[active]]
    for columns in _separate_groups(reads):
        effects = [reads[:, columns].multiply(slope[:, None]).tocsc() for slope in slopes.T]
        redrawn = np.tile(x_test, (_REDRAWS, 1))
        redrawn[:, columns] = x[random.integers(len(x), size=len(redrawn))][:, columns]
        rises = np.zeros((_REDRAWS, len(x_test), len(columns)))
        for rise, values in zip(rises, np.split(features(redrawn), _REDRAWS), strict=True):
            change = np.asfortranarray(values - original, float)  # as a sparse product reads it
            for effect, error in zip(effects, errors.T, strict=True):
                shift = change @ effect
                rise += shift * (shift + 2 * error[:, None])
        evidence.rise[columns] = rises.mean(axis=0).sum(axis=0)
        evidence.variance[columns] = (1 + 1 / _REDRAWS) * rises.var(axis=0, ddof=1).sum(axis=0)
    return evidence


def _columns_of_terms(kernel: Kernel, n_columns: int) -> sparse.csr_array:
    reads = np.full((kernel.n_terms, n_columns), kernel.cones is None)
    for term, cone in enumerate(kernel.cones or ()):
        reads[term, list(cone.columns)] = True
    return sparse.csr_array(reads)


def _separate_groups(reads: sparse.csr_array) -> Iterator[np.ndarray]:
    """Groups of columns of which no feature reads two, so one simulation redraws a whole group."""
    clashes = (reads.T @ reads).toarray()
    waiting = clashes.diagonal().copy()
    while waiting.any():
        group, free = [], waiting.copy()
        while free.any():
            group.append(free.argmax())
            free &= ~clashes[group[-1]]
        waiting[group] = False
        yield np.array(group)
