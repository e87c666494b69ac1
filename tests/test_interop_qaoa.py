"""QAOA circuits and the choice of a line."""

from itertools import pairwise

import numpy as np
import pytest

from qjax import interop, qaoa

qiskit = pytest.importorskip("qiskit")


def distribution(circuit):
    """Over the classical bits, with bit 0 the most significant."""
    qubit_of_bit = {
        circuit.find_bit(step.clbits[0]).index: circuit.find_bit(step.qubits[0]).index
        for step in circuit.get_instructions("measure")
    }
    state = qiskit.quantum_info.Statevector(circuit.remove_final_measurements(inplace=False))
    return state.probabilities([qubit_of_bit[bit] for bit in sorted(qubit_of_bit, reverse=True)])


@pytest.mark.parametrize("m", range(2, 8))
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_circuits_give_the_simulated_distribution(m, depth):
    random = np.random.default_rng([m, depth])
    couplings = np.triu(random.normal(size=(m, m)), 1)
    gammas, betas = random.normal(size=(2, depth))
    sparse = couplings * (random.random((m, m)) < 0.5)
    for matrix, fields in [(couplings, np.zeros(m)), (sparse, random.normal(size=m))]:
        problem = qaoa.Ising(matrix, fields)
        expected = qaoa.probabilities(problem, gammas, betas)
        for network in (True, False):
            circuit = interop.qaoa_to_qiskit(problem, gammas, betas, swap_network=network)
            np.testing.assert_allclose(distribution(circuit), expected, atol=1e-5)

    circuit = interop.qaoa_to_qiskit(qaoa.Ising(couplings), gammas, betas)
    line = qiskit.transpiler.CouplingMap.from_line(m)
    routed = qiskit.transpile(
        circuit, coupling_map=line, basis_gates=["cx", "rz", "sx"], seed_transpiler=0
    )
    most = depth * (m - 1) * (3 * m - 2) // 2
    assert routed.count_ops()["cx"] <= circuit.count_ops()["cx"] == most


def test_any_diagonal_runs_without_the_network():
    problem = qaoa.Diagonal(np.random.default_rng(0).normal(size=8))
    circuit = interop.qaoa_to_qiskit(problem, [0.7], [0.3], swap_network=False)
    expected = qaoa.probabilities(problem, [0.7], [0.3])
    np.testing.assert_allclose(distribution(circuit), expected, atol=1e-5)
    with pytest.raises(ValueError, match="needs an Ising"):
        interop.qaoa_to_qiskit(problem, [0.7], [0.3])


def test_the_line_avoids_bad_links_and_bad_readout():
    def target(link_errors, readout_errors):
        rate, built = qiskit.transpiler.InstructionProperties, qiskit.transpiler.Target()
        links = zip(pairwise([*range(6), 0]), link_errors, strict=True)
        built.add_instruction(
            qiskit.circuit.library.CZGate(), {pair: rate(error=e) for pair, e in links}
        )
        built.add_instruction(
            qiskit.circuit.Measure(), {(q,): rate(error=e) for q, e in enumerate(readout_errors)}
        )
        return built

    ring = [0.01, 0.2, 0.01, 1.0, 0.01, 0.01]
    assert interop.best_line(target(ring, [0.01] * 6), 4) in ([4, 5, 0, 1], [1, 0, 5, 4])
    assert sorted(interop.best_line(target(ring, [0, 0, 0, 0, 0, 0.5]), 4)) == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="no line of 4"):
        interop.best_line(target([0, 0, 1, 0, 0, 1], [0] * 6), 4)
