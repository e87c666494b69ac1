"""QAOA as a Qiskit circuit, on the problem's own terms or through a SWAP network on a line."""

import math

import numpy as np
from jax.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit.library import DiagonalGate

from qjax import qaoa
from qjax.circuits import Circuit, Gate
from qjax.qaoa._internal import as_layers, as_mixer, check_problem

from ._to_qiskit import to_qiskit


def qaoa_to_qiskit(
    problem: qaoa.Problem,
    gammas: ArrayLike,
    betas: ArrayLike,
    *,
    mixer: qaoa.Mixer | None = None,
    swap_network: bool | None = None,
) -> QuantumCircuit:
    """The QAOA circuit, with its measurements.

    Args:
        problem: an `Ising`, a `Polynomial` or a `Diagonal`.
        gammas, betas: (depth,) angles of the problem's layers, and of the mixer's.
        mixer: the start state and mixer; by default |+> and ΣX.
        swap_network: True couples only qubits i and i + 1, with at most (m - 1)(3m - 2)/2 CNOTs a
            layer. False gives a rotation for each of the problem's own terms. By default the
            network is used if every pair is coupled, and the mixer allows it.

    Returns:
        A Qiskit circuit in which classical bit i holds variable i.
    """
    check_problem(problem)
    size = problem.n_qubits
    mixer = as_mixer(mixer, size)
    gammas, betas = (np.asarray(angles, float) for angles in as_layers(gammas, betas))
    if swap_network is None:
        swap_network = fits_network(problem, mixer) and is_complete(problem)
    if swap_network and not fits_network(problem, mixer):
        raise ValueError(
            "A SWAP network needs an Ising problem, and a mixer other than the XY ring; pass "
            "`swap_network=False`."
        )
    variables = list(range(size))  # the one that each qubit holds at the end
    if isinstance(problem, qaoa.Diagonal):
        body = _diagonal_layers(problem, gammas, betas, mixer)
    elif swap_network:
        gates, variables = _network_layers(problem.polynomial(), gammas, betas, mixer)
        body = _exported(size, gates)
    else:
        body = to_qiskit(qaoa.circuit(problem, gammas, betas, mixer=mixer))
    circuit = QuantumCircuit(size, size).compose(body, copy=False)
    circuit.measure(range(size), variables)
    return circuit


def fits_network(problem: qaoa.Problem, mixer: qaoa.Mixer | None) -> bool:
    """The network meets pairs only, and moves a ring's neighbours apart."""
    if isinstance(problem, qaoa.Diagonal) or isinstance(mixer, qaoa.XYRing):
        return False
    return problem.polynomial().degree <= 2


def is_complete(problem: qaoa.Problem) -> bool:
    if isinstance(problem, qaoa.Diagonal):
        return False
    n_pairs = sum(len(support) == 2 for support in problem.polynomial().supports)
    return n_pairs == math.comb(problem.n_qubits, 2)


def network_cnots(size: int, depth: int) -> int:
    return depth * (size - 1) * (3 * size - 2) // 2


def _exported(size: int, gates: list[Gate]) -> QuantumCircuit:
    return to_qiskit(Circuit(size, gates))


def _diagonal_layers(
    problem: qaoa.Diagonal, gammas: np.ndarray, betas: np.ndarray, mixer: qaoa.Mixer
) -> QuantumCircuit:
    size = problem.n_qubits
    circuit = _exported(size, mixer.start_gates(size))
    for gamma, beta in zip(gammas, betas, strict=True):
        phases = np.exp(-1j * gamma * np.asarray(problem.values, float))
        circuit.append(DiagonalGate(phases.tolist()), range(size)[::-1])
        circuit.compose(_exported(size, mixer.layer_gates(size, beta)), inplace=True)
    return circuit


def _network_layers(
    terms: qaoa.Polynomial, gammas: np.ndarray, betas: np.ndarray, mixer: qaoa.Mixer
) -> tuple[list[Gate], list[int]]:
    """The gates, and the variable that each qubit then holds."""
    size = terms.n_qubits
    weights = dict(zip(terms.supports, np.asarray(terms.weights, float), strict=True))
    variables, gates = list(range(size)), mixer.start_gates(size)
    for gamma, beta in zip(gammas, betas, strict=True):
        for first, second, swap in _meetings(size):
            pair = tuple(sorted((variables[first], variables[second])))
            gates += _coupling(first, second, 2 * gamma * weights.get(pair, 0), swap)
            if swap:
                variables[first], variables[second] = variables[second], variables[first]
        qubit_of = np.argsort(variables)
        for variable, qubit in enumerate(qubit_of.tolist()):
            if (variable,) in weights:
                gates.append(Gate("rz", qubit, 2 * gamma * weights[variable,]))
        gates += [gate.renumbered(qubit_of) for gate in mixer.layer_gates(size, beta)]
    return gates, variables


def _meetings(size: int) -> list[tuple[int, int, bool]]:
    """The pairs of qubits to couple in turn, and whether they then trade places.

    Odd-even transposition meets every pair from any starting order, so the first round's swaps
    are only a relabelling; the last round's lead to no further meeting.
    """
    return [
        (first, first + 1, 0 < step < size - 1)
        for step in range(size)
        for first in range(step % 2, size - 1, 2)
    ]


def _coupling(first: int, second: int, angle: float, swap: bool) -> list[Gate]:
    """RZZ in two CNOTs. A SWAP after it cancels one of them, and so adds only one."""
    if not (angle or swap):
        return []
    cnot, back = Gate("cx", (first, second)), [Gate("cx", (second, first))] if swap else []
    return [cnot, Gate("rz", second, angle), *back, cnot]
