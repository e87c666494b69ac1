"""The classical model that a report compares with."""

from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from qjax.selection import Fold, class_codes

from ._common import as_key, make_folds

_MOST_SCORED_ROWS = 4000


def held_out_split(y: np.ndarray, classes: bool, random_state: Any) -> Fold:
    """Three quarters to train on and one to test, of few enough rows for a grid-searched SVM."""
    strata = class_codes(y)[0] if classes else np.zeros(len(y), int)
    return make_folds(strata, 4, _MOST_SCORED_ROWS, as_key(random_state))[0]


def tuned_rbf(x: np.ndarray, y: np.ndarray, classes: bool) -> Any:
    """An RBF SVC or SVR on standardised columns, with C and γ from a five-fold grid search."""
    grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": np.logspace(-2, 1.5, 8) / x.shape[1]}
    if classes:
        folds = make_folds(class_codes(y)[0], 5, len(y), as_key(0))
        return make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid, cv=folds)).fit(x, y)
    folds = KFold(min(5, len(y) // 2), shuffle=True, random_state=0)
    search = GridSearchCV(SVR(), grid | {"C": grid["C"][:4]}, cv=folds)
    model = make_pipeline(StandardScaler(), search)
    return TransformedTargetRegressor(model, transformer=StandardScaler()).fit(x, y)
