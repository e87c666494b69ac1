"""QAOA for Ising problems and for any diagonal Hamiltonian."""

from ._angles import OPTIMIZERS, Angles, energy_scale, optimize
from ._problems import Diagonal, Ising, Problem, as_bits, bit_indices, check_problem
from ._search import brute_force, max_search_bits, tiled_argmax
from ._states import (
    Sampler,
    as_layers,
    expectation,
    landscape,
    max_qubits,
    probabilities,
    sample,
    simulated_sampler,
    state,
)

__all__ = [
    "OPTIMIZERS",
    "Angles",
    "Diagonal",
    "Ising",
    "Problem",
    "Sampler",
    "as_bits",
    "as_layers",
    "bit_indices",
    "brute_force",
    "check_problem",
    "energy_scale",
    "expectation",
    "landscape",
    "max_qubits",
    "max_search_bits",
    "optimize",
    "probabilities",
    "sample",
    "simulated_sampler",
    "state",
    "tiled_argmax",
]
