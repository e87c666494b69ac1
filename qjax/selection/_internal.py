"""What qjax's other packages take from this one. None of it is public."""

from ._brief import start_params
from ._prune import terms_to_keep
from ._screening import seating_order
from ._select import select_by_cones, select_by_tests
from .training import Descent, Run, adam, assess, check_fit, descend, progress_bar

__all__ = [
    "Descent",
    "Run",
    "adam",
    "assess",
    "check_fit",
    "descend",
    "progress_bar",
    "seating_order",
    "select_by_cones",
    "select_by_tests",
    "start_params",
    "terms_to_keep",
]
