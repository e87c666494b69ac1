"""The classical selectors that qjax's is compared with. Each returns the columns that it keeps."""

import contextlib
import io
import warnings

import numpy as np


def _holds_classes(y: np.ndarray) -> bool:
    return len(np.unique(y)) <= 10


def boruta(x: np.ndarray, y: np.ndarray, seed: int, n_jobs: int = 1) -> set[int]:
    """Boruta on LightGBM, with 50 trees and 25 rounds. Its own test decides how many to keep."""
    from boruta import BorutaPy
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = (LGBMClassifier if _holds_classes(y) else LGBMRegressor)(
        importance_type="gain", verbose=-1, n_jobs=n_jobs
    )
    search = BorutaPy(model, n_estimators=50, max_iter=25, random_state=seed).fit(x, y)
    return set(np.flatnonzero(search.support_).tolist())


def hsic_lasso(x: np.ndarray, y: np.ndarray, count: int) -> set[int]:
    """At most `count` columns: exact up to 100 rows, and beyond that in its default blocks."""
    from pyHSICLasso import HSICLasso

    lasso = HSICLasso()
    lasso.input(x, y)
    fit = lasso.classification if _holds_classes(y) else lasso.regression
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        fit(count, B=0 if len(x) <= 100 else 20, n_jobs=1)
    return set(map(int, lasso.get_index()))


def relieff(x: np.ndarray, y: np.ndarray, count: int) -> set[int]:
    """The best `count` columns, with 10 neighbours."""
    from skrebate import ReliefF

    return set(ReliefF(n_neighbors=10).fit(x, y).top_features_[:count].tolist())
