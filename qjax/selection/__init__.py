"""Training, weights, importance, ordering, pruning and diagnostics."""

from ._descent import Descent, Run, adam, descend, progress_bar
from ._explicit import ExplicitFit, expectation, train_explicit
from ._fit import Fit
from ._importance import cone_importance, qubit_importance
from ._labels import class_codes, holds_classes
from ._ordering import Ordering, reorder
from ._prune import prune, terms_to_keep
from ._quantumness import Quantumness, geometric_difference, quantumness
from ._scaling import Standardizer
from ._screening import Interaction, Screening, screen
from ._select import Fold, select_by_cones, select_by_tests, start_params, train_briefly
from ._train import assess, sweep, train
from ._weights import solve_weights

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
    "sweep",
    "terms_to_keep",
    "train",
    "train_briefly",
    "train_explicit",
]
