"""QAOA for graphs, QUBOs, Ising problems and any other diagonal Hamiltonian."""

from ._angles import Angles, energy_scale, optimize
from ._circuits import circuit
from ._mixers import Mixer, Transverse, WarmStart, XYRing
from ._models import maxcut, qubo
from ._objectives import CVaR
from ._problems import Diagonal, Ising, Polynomial, Problem
from ._routes import max_qubits
from ._search import brute_force
from ._states import (
    Sampler,
    expectation,
    landscape,
    probabilities,
    sample,
    simulated_sampler,
    state,
)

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
