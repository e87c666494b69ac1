"""What qjax's other packages take from this one. None of it is public."""

from ._alignment import aligned, aligned_matrix, padded_problem, seconds_to_align
from ._arguments import as_targets, as_weights, centred_targets
from ._base import check_kernel, checked_inputs, count_rows, take_rows
from ._gram import compare_on_host, embed_on_host, squared_distances
from ._noisy import NOISE_RATES
from ._sharding import Devices, as_mesh, shard_rows
from ._shots import bloch_qubits
from ._terms import NAN_FEATURES, overlaps

__all__ = [
    "NAN_FEATURES",
    "NOISE_RATES",
    "Devices",
    "aligned",
    "aligned_matrix",
    "as_mesh",
    "as_targets",
    "as_weights",
    "bloch_qubits",
    "centred_targets",
    "check_kernel",
    "checked_inputs",
    "compare_on_host",
    "count_rows",
    "embed_on_host",
    "overlaps",
    "padded_problem",
    "seconds_to_align",
    "shard_rows",
    "squared_distances",
    "take_rows",
]
