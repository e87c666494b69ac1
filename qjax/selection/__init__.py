"""Training, weights, importance, ordering, pruning and diagnostics."""

from ._geometry import geometric_difference
from ._importance import cone_importance, qubit_importance
from ._labels import class_codes, holds_classes, strata_of, targets_of
from ._ordering import Ordering, reorder
from ._prune import prune, terms_to_keep
from ._quantumness import Quantumness, quantumness
from ._scaling import Standardizer
from ._screening import Interaction, Screening, screen
from ._select import select_by_cones, select_by_tests, start_params, train_briefly
from ._svm import Fold, svm_scores
from .training import (
    Descent,
    ExplicitFit,
    Fit,
    Run,
    adam,
    assess,
    check_fit,
    descend,
    expectation,
    progress_bar,
    solve_weights,
    sweep,
    train,
    train_explicit,
)

__all__ = [
    "Descent",
    "ExplicitFit",
    "Fit",
    "Fold",
    "Interaction",
    "Ordering",
    "Quantumness",
    "Run",
    "Screening",
    "Standardizer",
    "adam",
    "assess",
    "check_fit",
    "class_codes",
    "cone_importance",
    "descend",
    "expectation",
    "geometric_difference",
    "holds_classes",
    "progress_bar",
    "prune",
    "quantumness",
    "qubit_importance",
    "reorder",
    "screen",
    "select_by_cones",
    "select_by_tests",
    "solve_weights",
    "start_params",
    "strata_of",
    "svm_scores",
    "sweep",
    "targets_of",
    "terms_to_keep",
    "train",
    "train_briefly",
    "train_explicit",
]
