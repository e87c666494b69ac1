"""QAOA for graphs, QUBOs, Ising problems and any other diagonal Hamiltonian."""

from ._angles import OPTIMIZERS as OPTIMIZERS
from ._angles import SHARED_QUBITS as SHARED_QUBITS
from ._angles import Angles, energy_scale, optimize
from ._circuits import circuit
from ._inputs import as_bits as as_bits
from ._inputs import as_layers as as_layers
from ._inputs import bit_indices as bit_indices
from ._mixers import Mixer, Transverse, WarmStart, XYRing
from ._mixers import as_mixer as as_mixer
from ._models import maxcut, qubo
from ._objectives import CVaR
from ._problems import Diagonal, Ising, Polynomial, Problem
from ._problems import check_problem as check_problem
from ._routes import max_qubits
from ._search import brute_force
from ._search import max_search_bits as max_search_bits
from ._search import tiled_argmax as tiled_argmax
from ._states import (
    Sampler,
    expectation,
    landscape,
    probabilities,
    sample,
    simulated_sampler,
    state,
)

# The names imported `as` themselves serve qjax's other packages, and are not public.
__all__ = [
    "Angles",
    "CVaR",
    "Diagonal",
    "Ising",
    "Mixer",
    "Polynomial",
    "Problem",
    "Sampler",
    "Transverse",
    "WarmStart",
    "XYRing",
    "brute_force",
    "circuit",
    "energy_scale",
    "expectation",
    "landscape",
    "max_qubits",
    "maxcut",
    "optimize",
    "probabilities",
    "qubo",
    "sample",
    "simulated_sampler",
    "state",
]
