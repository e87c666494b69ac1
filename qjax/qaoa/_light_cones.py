"""⟨H⟩ term by term, each on its own light cone, for problems too wide for a state."""

from functools import lru_cache

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax.circuits import Circuit, parameter
from qjax.simulator._internal import pauli_expectations

from ._circuits import layered_circuit
from ._mixers import Mixer
from ._problems import Polynomial, Supports


def light_cone_energy(problem: Polynomial, gammas: Array, betas: Array, mixer: Mixer) -> Array:
    if not problem.supports:
        return jnp.asarray(problem.offset)
    circuit = _open_circuit(problem.supports, problem.n_qubits, mixer, len(gammas))
    angles = jnp.concatenate([betas, 2 * (gammas[:, None] * problem.weights).ravel()])
    params = {"angles": angles, "scales": jnp.zeros(0)}
    words = pauli_expectations(circuit, problem.supports, params, jnp.zeros((1, 0)))[0]
    all_z = np.cumsum([4 ** len(support) for support in problem.supports]) - 1
    return jnp.sum(words[all_z] * problem.weights) + problem.offset


def cone_widths(problem: Polynomial, depth: int) -> np.ndarray:
    """The qubits that each term sees after `depth` layers whose mixer acts on single qubits."""
    cones = problem.incidence.astype(bool)
    neighbours = cones.T @ cones
    for _ in range(depth):
        cones = cones @ neighbours
    return cones.sum(axis=1)


@lru_cache(maxsize=8)
def _open_circuit(supports: Supports, n_qubits: int, mixer: Mixer, depth: int) -> Circuit:
    """Each β and each term's angle is a parameter, so every weighting of a graph shares it."""
    numbers = depth + np.arange(depth * len(supports)).reshape(depth, len(supports))
    turns = [[parameter(number) for number in layer] for layer in numbers.tolist()]
    betas = map(parameter, range(depth))
    return layered_circuit(supports, n_qubits, mixer, turns, betas, spare_qubits=True)
