"""The parts of the selector: tests of relevance, and the choice of a compact subset."""

from ._search import Interaction, Search, Waves, contrasts, z_scores
from ._seating import seat
from ._subset import build_ladder, lowest_good_rung
from ._table import Findings, cutoff, examine
from ._trained import FoldKernel, kernel_log_p

__all__ = [
    "Findings",
    "FoldKernel",
    "Interaction",
    "Search",
    "Waves",
    "build_ladder",
    "contrasts",
    "cutoff",
    "examine",
    "kernel_log_p",
    "lowest_good_rung",
    "seat",
    "z_scores",
]
