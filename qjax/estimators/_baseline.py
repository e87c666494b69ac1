"""The classical model that a report compares with."""

from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, SVR

from qjax.selection import Fold, strata_of, svm_scores

from ._common import as_key, make_folds

_MOST_SCORED_ROWS = 4000
_STRENGTHS = (0.1, 1, 10, 100, 1000)  # C; the last would make an SVR very slow


def held_out_split(y: np.ndarray, classes: bool, random_state: Any) -> Fold:
    """Three quarters to train on and one to test, of few enough rows for a grid-searched SVM."""
    return make_folds(strata_of(y, classes), 4, _MOST_SCORED_ROWS, as_key(random_state))[0]


def tuned_rbf(x: np.ndarray, y: np.ndarray, classes: bool) -> Any:
    """An RBF SVC or SVR on standardised columns, with C and γ from a five-fold grid search."""
    strengths = _STRENGTHS if classes else _STRENGTHS[:-1]
    gammas = np.logspace(-2, 1.5, 8) / x.shape[1]
    strata = strata_of(y, classes)
    folds = make_folds(strata, min(5, len(y) // 2), len(y), as_key(0))
    distances = euclidean_distances(scale(x), squared=True)
    values = strata if classes else scale(y)
    scores = [svm_scores(np.exp(-g * distances), values, folds, strengths, classes) for g in gammas]
    strength, gamma = np.argwhere(np.transpose(scores) == np.max(scores))[0]
    machine = (SVC if classes else SVR)(C=strengths[strength], gamma=gammas[gamma])
    model = make_pipeline(StandardScaler(), machine)
    if not classes:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    return model.fit(x, y)
