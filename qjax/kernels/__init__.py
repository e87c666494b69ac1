"""Feature maps, Gram matrices and alignment."""

from ._alignment import aligned, aligned_matrix, alignment
from ._arguments import as_targets, as_weights, encode_labels
from ._base import Kernel, check_kernel, count_rows, take_rows
from ._gram import compare_all, embed_on_host, features, gaussian_gram, gram, squared_distances
from ._noisy import NoisyProjectedKernel
from ._quantum import KERNELS, CircuitKernel, FidelityKernel, FisherKernel, ProjectedKernel
from ._sharding import Devices, as_mesh, on_each_device, replicated, shard_rows
from ._shots import bloch_gram, bloch_qubits, sample_bloch_vectors
from ._terms import NAN_FEATURES, Overlaps, overlaps, term_alignments

__all__ = [
    "KERNELS",
    "NAN_FEATURES",
    "CircuitKernel",
    "Devices",
    "FidelityKernel",
    "FisherKernel",
    "Kernel",
    "NoisyProjectedKernel",
    "Overlaps",
    "ProjectedKernel",
    "aligned",
    "aligned_matrix",
    "alignment",
    "as_mesh",
    "as_targets",
    "as_weights",
    "bloch_gram",
    "bloch_qubits",
    "check_kernel",
    "compare_all",
    "count_rows",
    "embed_on_host",
    "encode_labels",
    "features",
    "gaussian_gram",
    "gram",
    "on_each_device",
    "overlaps",
    "replicated",
    "sample_bloch_vectors",
    "shard_rows",
    "squared_distances",
    "take_rows",
    "term_alignments",
]
