"""Training, weights, importance, ordering, pruning and diagnostics."""

from ._brief import start_params, train_briefly
from ._geometry import geometric_difference
from ._importance import cone_importance, qubit_importance
from ._ordering import Ordering, reorder
from ._prune import prune, terms_to_keep
from ._quantumness import Quantumness, quantumness
from ._screening import Interaction, Screening, screen
from ._select import select_by_cones, select_by_tests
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
    "Interaction",
    "Ordering",
    "Quantumness",
    "Run",
    "Screening",
    "adam",
    "assess",
    "check_fit",
    "cone_importance",
    "descend",
    "expectation",
    "geometric_difference",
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
