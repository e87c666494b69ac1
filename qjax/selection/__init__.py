"""Training, weights, importance, ordering, pruning and diagnostics."""

from ._geometry import geometric_difference
from ._importance import cone_importance, qubit_importance
from ._ordering import Ordering, reorder
from ._prune import prune
from ._quantumness import Quantumness, quantumness
from ._screening import Interaction, Screening, screen
from .training import ExplicitFit, Fit, expectation, solve_weights, sweep, train, train_explicit

__all__ = [
    "ExplicitFit",
    "Fit",
    "Interaction",
    "Ordering",
    "Quantumness",
    "Screening",
    "cone_importance",
    "expectation",
    "geometric_difference",
    "prune",
    "quantumness",
    "qubit_importance",
    "reorder",
    "screen",
    "solve_weights",
    "sweep",
    "train",
    "train_explicit",
]
