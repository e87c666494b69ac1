"""The classical model that a report compares with, and the rows that both are scored on."""

import math

import numpy as np
from numpy.typing import ArrayLike
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, SVR

from qjax._learning import Fold, best_svm, find_units, make_folds, strata_of
from qjax._numerics import host_generator

from ._common import as_key
from ._embeddings import squared_distances

_MOST_SCORED_ROWS = 4000
_MOST_ROWS_FOR_THE_WHOLE_GRID = 1000
_STRENGTHS = (0.1, 1, 10, 100, 1000)  # C; the last would make an SVR very slow


def held_out_split(
    x: np.ndarray,
    y: np.ndarray,
    classes: bool,
    random_state: int | np.random.RandomState | None,
    groups: ArrayLike | None = None,
) -> Fold:
    """Three quarters to train on and one to test, of few enough rows for a grid-searched SVM.

    Args:
        x: (rows, columns) numbers, in the table's own order.
        y: (rows,) the target.
        classes: whether `y` holds classes, which are then kept in proportion.
        random_state: seeds the split.
        groups: (rows,) labels of rows that stay on one side. Without them, copies of a row and
            stretches of a series do.

    Returns:
        The numbers of the training rows, and of the test rows: at most 4,000 in all.
    """
    units, random = find_units(x, y, classes, groups), host_generator(as_key(random_state))
    return make_folds(strata_of(y, classes), units, 4, random, _MOST_SCORED_ROWS)[0]


def tuned_rbf(
    x: np.ndarray, y: np.ndarray, classes: bool, groups: ArrayLike | None = None
) -> Pipeline | TransformedTargetRegressor:
    """An RBF SVC or SVR on standardised columns, with C and γ from a five-fold grid search.

    Past 1,000 rows, the whole grid is searched on 1,000, and its best point and that point's
    neighbours again on all the rows, in as many folds as hold out 1,000.

    Args:
        x: (rows, columns) numbers, in the table's own order.
        y: (rows,) the target.
        classes: whether `y` holds classes.
        groups: (rows,) labels of rows that stay in one fold, as in `held_out_split`.

    Returns:
        The fitted scikit-learn model.
    """
    strata, units = strata_of(y, classes), find_units(x, y, classes, groups)
    scaled, values = scale(np.asarray(x, float)), strata if classes else scale(y)

    def search(n_rows: int, gammas: list[float], strengths: list[float]) -> tuple[float, float]:
        folds = make_folds(strata, units, min(5, len(y) // 2), host_generator(as_key(0)), n_rows)
        rows = np.sort(np.concatenate(folds[0]))
        folds = [(rows.searchsorted(kept), rows.searchsorted(left)) for kept, left in folds]
        if len(rows) > _MOST_ROWS_FOR_THE_WHOLE_GRID:  # as many held-out rows are enough to choose
            folds = folds[: math.ceil(_MOST_ROWS_FOR_THE_WHOLE_GRID / len(folds[0][1]))]
        distances = squared_distances(scaled[rows], scaled[rows])
        grams = (np.exp(-gamma * distances) for gamma in gammas)
        index, strength = best_svm(grams, values[rows], folds, strengths, classes)
        return gammas[index], strength

    gammas = list(np.logspace(-2, 1.5, 8) / x.shape[1])
    strengths = list(_STRENGTHS if classes else _STRENGTHS[:-1])
    gamma, strength = search(_MOST_ROWS_FOR_THE_WHOLE_GRID, gammas, strengths)
    if len(y) > _MOST_ROWS_FOR_THE_WHOLE_GRID:
        gamma, strength = search(len(y), _around(gamma, gammas), _around(strength, strengths))
    model = make_pipeline(StandardScaler(), (SVC if classes else SVR)(C=strength, gamma=gamma))
    if not classes:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    return model.fit(x, y)


def _around(value: float, grid: list[float]) -> list[float]:
    place = grid.index(value)
    return grid[max(place - 1, 0) : place + 2]
