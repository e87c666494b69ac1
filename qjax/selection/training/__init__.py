"""The optimiser loop, alignment training, the weight step, `Fit`, and the explicit model."""

from qjax._progress import progress_bar

from ._descent import Descent, Run, adam, descend
from ._explicit import ExplicitFit, expectation, train_explicit
from ._fit import Fit, check_fit
from ._train import assess, sweep, train
from ._weights import best_weights, solve_weights

__all__ = [
    "Descent",
    "ExplicitFit",
    "Fit",
    "Run",
    "adam",
    "assess",
    "best_weights",
    "check_fit",
    "descend",
    "expectation",
    "progress_bar",
    "solve_weights",
    "sweep",
    "train",
    "train_explicit",
]
