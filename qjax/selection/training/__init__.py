"""The optimiser loop, alignment training, the weight step, `Fit`, and the explicit model."""

from ._descent import Descent, Run, adam, descend
from ._explicit import ExplicitFit, expectation, train_explicit
from ._fit import Fit, check_fit
from ._train import assess, sweep, train
from ._weights import solve_on_working_set, solve_weights

__all__ = [
    "Descent",
    "ExplicitFit",
    "Fit",
    "Run",
    "adam",
    "assess",
    "check_fit",
    "descend",
    "expectation",
    "solve_on_working_set",
    "solve_weights",
    "sweep",
    "train",
    "train_explicit",
]
