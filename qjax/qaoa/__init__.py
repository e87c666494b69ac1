"""QAOA for Ising problems and for any diagonal Hamiltonian."""

from qjax.qaoa._angles import OPTIMIZERS, Angles, energy_scale, optimize
from qjax.qaoa._problems import Diagonal, Ising, Problem
from qjax.qaoa._search import brute_force
from qjax.qaoa._states import (
    Sampler,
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
    "brute_force",
    "energy_scale",
    "expectation",
    "landscape",
    "max_qubits",
    "optimize",
    "probabilities",
    "sample",
    "simulated_sampler",
    "state",
]
