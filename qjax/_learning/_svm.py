"""Cross-validating support vector machines on a Gram matrix."""

from collections.abc import Iterable, Sequence

import numpy as np
import sklearn
from sklearn.svm import SVC, SVR

from ._folds import Fold


def fit_svms(
    gram: np.ndarray,
    y: np.ndarray,
    strengths: Sequence[float],
    classes: bool,
    class_weights: np.ndarray | None = None,
) -> list[SVC | SVR]:
    """A fitted machine for each C, in rising order of C."""
    options = {} if class_weights is None else {"class_weight": dict(enumerate(class_weights))}
    lightest = 1 if class_weights is None else class_weights.min()
    machines: list[SVC | SVR] = []
    for strength in strengths:
        # Once no coefficient reaches its bound C, a larger C has the same solution.
        if machines and abs(machines[-1].dual_coef_).max(initial=0) < lightest * machines[-1].C:
            machines.append(machines[-1])
            continue
        machine = (SVC if classes else SVR)(kernel="precomputed", C=strength, **options)
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            machines.append(machine.fit(gram, y))
    return machines


def svm_predictions(
    gram: np.ndarray, y: np.ndarray, fold: Fold, strengths: Sequence[float], classes: bool
) -> np.ndarray:
    """For the fold's held-out rows, one row for each C. `y` holds class codes or numbers."""
    rows, held_out = fold
    if (y[rows] == y[rows[0]]).all():
        return np.full((len(strengths), len(held_out)), y[rows[0]])
    own, across = (gram[part].take(rows, axis=1) for part in fold)
    machines = fit_svms(own, y[rows], strengths, classes)
    with sklearn.config_context(assume_finite=True):
        return np.array([machine.predict(across) for machine in machines])


def svm_scores(
    gram: np.ndarray,
    y: np.ndarray,
    folds: Sequence[Fold],
    strengths: Sequence[float],
    classes: bool,
) -> np.ndarray:
    """For each C, the accuracy or minus the squared error over all the held-out rows."""
    truth = np.concatenate([y[held_out] for _, held_out in folds])
    guesses = np.hstack([svm_predictions(gram, y, fold, strengths, classes) for fold in folds])
    return np.mean(guesses == truth if classes else -((guesses - truth) ** 2), axis=1)


def best_svm(
    grams: Iterable[np.ndarray],
    y: np.ndarray,
    folds: Sequence[Fold],
    strengths: Sequence[float],
    classes: bool,
) -> tuple[int, float]:
    """The index of the Gram matrix, and the C, that score best. A tie goes to the smaller C."""
    scores = np.array([svm_scores(gram, y, folds, strengths, classes) for gram in grams])
    strength, index = np.argwhere(scores.max() == scores.T)[0].tolist()
    return index, strengths[strength]
