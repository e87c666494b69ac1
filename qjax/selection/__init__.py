"""Training, weights, importance, ordering, pruning and diagnostics.

The names in `__all__` are public. Those imported as `name as name` serve qjax's other packages.
"""

from ._brief import start_params as start_params
from ._geometry import geometric_difference
from ._importance import cone_importance, qubit_importance
from ._ordering import Ordering, reorder
from ._prune import prune
from ._prune import terms_to_keep as terms_to_keep
from ._quantumness import Quantumness, quantumness
from ._screening import Interaction, Screening, screen
from ._select import select_by_cones as select_by_cones
from ._select import select_by_tests as select_by_tests
from .training import Descent as Descent
from .training import ExplicitFit, Fit, expectation, solve_weights, sweep, train, train_explicit
from .training import Run as Run
from .training import adam as adam
from .training import assess as assess
from .training import check_fit as check_fit
from .training import descend as descend
from .training import progress_bar as progress_bar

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
