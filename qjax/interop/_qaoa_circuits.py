"""QAOA as a Qiskit circuit, on all-to-all couplings or through a SWAP network on a line."""

from itertools import combinations
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import DiagonalGate

from qjax.qaoa import Diagonal, Problem, as_layers, check_problem


def qaoa_to_qiskit(
    problem: Problem, gammas: Any, betas: Any, *, swap_network: bool = True
) -> QuantumCircuit:
    """The measured circuit; classical bit i holds variable i.

    The network couples only qubits i and i + 1, with at most (m - 1)(3m - 2)/2 CNOTs a layer.
    """
    check_problem(problem)
    if swap_network and isinstance(problem, Diagonal):
        raise ValueError("A SWAP network needs an Ising problem; pass `swap_network=False`.")
    gammas, betas = (np.asarray(angles, float) for angles in as_layers(gammas, betas))
    qubits = range(problem.n_qubits)
    variables = list(qubits)  # the one that each qubit holds now
    circuit = QuantumCircuit(len(qubits), len(qubits))
    circuit.h(qubits)
    for gamma, beta in zip(gammas, betas, strict=True):
        if isinstance(problem, Diagonal):
            phases = np.exp(-1j * gamma * np.asarray(problem.values, float))
            circuit.append(DiagonalGate(phases.tolist()), qubits[::-1])
        else:
            angles = 2 * gamma * np.asarray(problem.couplings, float)
            for first, second, swap in _meetings(len(qubits), swap_network):
                low, high = sorted((variables[first], variables[second]))
                _couple(circuit, first, second, angles[low, high], swap)
                if swap:
                    variables[first], variables[second] = variables[second], variables[first]
            for qubit in qubits if problem.fields is not None else ():
                circuit.rz(2 * gamma * float(problem.fields[variables[qubit]]), qubit)
        circuit.rx(2 * beta, qubits)
    circuit.measure(qubits, variables)
    return circuit


def _meetings(size: int, swap_network: bool) -> list[tuple[int, int, bool]]:
    """The pairs of qubits to couple in turn, and whether they then trade places.

    Odd-even transposition meets every pair from any starting order, so the first round's swaps
    are only a relabelling; the last round's lead to no further meeting.
    """
    if not swap_network:
        return [(first, second, False) for first, second in combinations(range(size), 2)]
    return [
        (first, first + 1, 0 < step < size - 1)
        for step in range(size)
        for first in range(step % 2, size - 1, 2)
    ]


def _couple(circuit: QuantumCircuit, first: int, second: int, angle: float, swap: bool) -> None:
    """RZZ in two CNOTs. A SWAP after it cancels one of them, and so adds only one."""
    if angle or swap:
        circuit.cx(first, second)
        circuit.rz(angle, second)
        if swap:
            circuit.cx(second, first)
        circuit.cx(first, second)
