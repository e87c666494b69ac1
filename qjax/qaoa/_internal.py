"""What qjax's other packages take from this one. None of it is public."""

from ._angles import OPTIMIZERS, SHARED_QUBITS
from ._inputs import as_bits, as_layers, bit_indices
from ._mixers import as_mixer
from ._problems import check_problem
from ._search import max_search_bits, tiled_argmax

__all__ = [
    "OPTIMIZERS",
    "SHARED_QUBITS",
    "as_bits",
    "as_layers",
    "as_mixer",
    "bit_indices",
    "check_problem",
    "max_search_bits",
    "tiled_argmax",
]
