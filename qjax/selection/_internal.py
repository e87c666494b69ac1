"""What qjax's other packages take from this one. None of it is public."""

from ._brief import check_whole_table, start_params
from ._prune import terms_to_keep
from ._select import select_by_cones, select_by_tests
from .training import Descent, Run, assess, check_fit, descend

__all__ = [
    "Descent",
    "Run",
    "assess",
    "check_fit",
    "check_whole_table",
    "descend",
    "select_by_cones",
    "select_by_tests",
    "start_params",
    "terms_to_keep",
]
