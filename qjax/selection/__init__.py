"""Training, weights, importance, ordering, pruning and diagnostics."""

from ._descent import Descent, Run, adam, descend, progress_bar
from ._fit import Fit
from ._importance import cone_importance, qubit_importance
from ._ordering import Ordering, reorder
from ._prune import prune
from ._scaling import Standardizer
from ._screening import Interaction, Screening, screen
from ._select import select_by_cones, select_by_tests
from ._train import sweep, train
from ._weights import solve_weights

__all__ = [
    "Descent",
    "Fit",
    "Interaction",
    "Ordering",
    "Run",
    "Screening",
    "Standardizer",
    "adam",
    "cone_importance",
    "descend",
    "progress_bar",
    "prune",
    "qubit_importance",
    "reorder",
    "screen",
    "select_by_cones",
    "select_by_tests",
    "solve_weights",
    "sweep",
    "train",
]
