"""Cross-validating support vector machines on a Gram matrix."""

from collections.abc import Iterable, Sequence

import numpy as np
import sklearn
from sklearn.metrics import r2_score
from sklearn.svm import SVC, SVR

Fold = tuple[np.ndarray, np.ndarray]  # the numbers of the training rows and of the held-out rows


def svm_predictions(
    gram: np.ndarray, y: np.ndarray, fold: Fold, strengths: Sequence[float], classes: bool
) -> np.ndarray:
    """For the fold's held-out rows, one row for each C. `y` holds class codes or numbers."""
    rows, held_out = fold
    if (y[rows] == y[rows[0]]).all():
        return np.full((len(strengths), len(held_out)), y[rows[0]])
    own, across = (gram[part].take(rows, axis=1) for part in fold)
    machines = ((SVC if classes else SVR)(kernel="precomputed", C=c) for c in strengths)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return np.array([machine.fit(own, y[rows]).predict(across) for machine in machines])


def svm_scores(
    gram: np.ndarray,
    y: np.ndarray,
    folds: Iterable[Fold],
    strengths: Sequence[float],
    classes: bool,
) -> np.ndarray:
    """The mean accuracy or R² over the folds, for each C."""
    score = (lambda truth, guess: np.mean(truth == guess)) if classes else r2_score
    scores = [
        [score(y[fold[1]], row) for row in svm_predictions(gram, y, fold, strengths, classes)]
        for fold in folds
    ]
    return np.mean(scores, axis=0)
