"""Feature maps, Gram matrices and alignment."""

from ._alignment import alignment
from ._arguments import encode_labels
from ._base import Kernel
from ._circuit import CircuitKernel
from ._estimate import Estimate, estimate
from ._fidelity import FidelityKernel
from ._fisher import FisherKernel
from ._gram import features, gaussian_gram, gram
from ._noisy import NoisyProjectedKernel
from ._projected import ProjectedKernel
from ._shadows import shadow_gram
from ._shots import bloch_gram, sample_bloch_vectors
from ._terms import Overlaps, term_alignments

KERNELS: dict[str, type[CircuitKernel]] = {
    "projected": ProjectedKernel,
    "fisher": FisherKernel,
    "fidelity": FidelityKernel,
}

__all__ = [
    "KERNELS",
    "CircuitKernel",
    "Estimate",
    "FidelityKernel",
    "FisherKernel",
    "Kernel",
    "NoisyProjectedKernel",
    "Overlaps",
    "ProjectedKernel",
    "alignment",
    "bloch_gram",
    "encode_labels",
    "estimate",
    "features",
    "gaussian_gram",
    "gram",
    "sample_bloch_vectors",
    "shadow_gram",
    "term_alignments",
]
