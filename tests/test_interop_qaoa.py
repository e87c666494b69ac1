"""QAOA problems from operators, QAOA circuits, and the choice of a line."""

from itertools import pairwise, product

import jax
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse

from qjax import interop, qaoa

qiskit = pytest.importorskip("qiskit")
SparsePauliOp = qiskit.quantum_info.SparsePauliOp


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
    circuit = interop.qaoa_to_qiskit(problem, [0.7], [0.3])
    expected = qaoa.probabilities(problem, [0.7], [0.3])
    np.testing.assert_allclose(distribution(circuit), expected, atol=1e-5)
    with pytest.raises(ValueError, match="needs an Ising"):
        interop.qaoa_to_qiskit(problem, [0.7], [0.3], swap_network=True)


def every_string(size):
    return np.array(list(product([0, 1], repeat=size)))


def dense(terms, size):
    """Qiskit's matrix of (letters, qubits, weight) terms, with qubit 0 the most significant."""
    return (
        SparsePauliOp.from_sparse_list(terms, size)
        .to_matrix()
        .reshape([2] * 2 * size)
        .transpose([*range(size)[::-1], *range(size, 2 * size)[::-1]])
        .reshape(2**size, -1)
    )


@pytest.mark.parametrize("kind", ["network", "own terms", "cubic", "diagonal"])
@pytest.mark.parametrize("start", ["warm", "ring of weight 2", "ring from bits"])
def test_mixers_export_as_their_matrices(start, kind):
    random, strings = np.random.default_rng(0), every_string(5)
    problem = {
        "cubic": qaoa.Polynomial({(0, 1, 4): 0.7, (1, 2): -0.4, (3,): 0.9}),
        "diagonal": qaoa.Diagonal(random.normal(size=32)),
    }.get(kind, qaoa.Ising(np.triu(random.normal(size=(5, 5)), 1), random.normal(size=5)))
    if start == "warm":
        mixer = qaoa.WarmStart(ones := random.random(5))
        state = np.sqrt(np.where(strings, ones, 1 - ones).prod(axis=1))
        steps = [
            [("X", [q], 2 * (p * (1 - p)) ** 0.5), ("Z", [q], 1 - 2 * p)]
            for q, p in enumerate(ones)
        ]
    else:
        bits = [0, 1, 1, 0, 0]
        mixer = qaoa.XYRing(bits if "bits" in start else 2)
        state = (strings == bits).all(1) if "bits" in start else (strings.sum(1) == 2) / 10**0.5
        pairs = [(0, 1), (2, 3), (1, 2), (3, 4), (4, 0)]
        steps = [[("XX", pair, 0.5), ("YY", pair, 0.5)] for pair in pairs]
    gammas, betas = random.normal(size=(2, 2))
    for gamma, beta in zip(gammas, betas, strict=True):
        state = np.exp(-1j * gamma * problem.energies(strings)) * state
        for step in steps:
            state = scipy.linalg.expm(-1j * beta * dense(step, 5)) @ state
    network = False if kind == "own terms" else None
    circuit = interop.qaoa_to_qiskit(problem, gammas, betas, mixer=mixer, swap_network=network)
    np.testing.assert_allclose(distribution(circuit), abs(state) ** 2, atol=1e-6)


def test_a_sparse_problem_exports_its_own_edges_only():
    ring = scipy.sparse.diags_array([np.ones(999), [1.0]], offsets=[1, 999])
    circuit = interop.qaoa_to_qiskit(qaoa.Ising(ring), [0.1, 0.2], [0.3, 0.4])
    assert circuit.count_ops() == {"h": 1000, "rzz": 2000, "rx": 2000, "measure": 1000}
    steps = circuit.get_instructions("rzz")
    pairs = {tuple(circuit.find_bit(qubit).index for qubit in step.qubits) for step in steps}
    assert pairs == {*pairwise(range(1000)), (0, 999)}


@pytest.mark.filterwarnings("ignore:Qiskit backend .* has no QubitProperties")
@pytest.mark.parametrize(
    ("terms", "mixer"),
    [
        ({(0, 1): 1, (1, 2): -1, (1, 3): 0.5, (3, 4): 1}, None),  # no line holds it
        ({(0, 1, 2): 1, (2, 3): 0.5}, qaoa.XYRing([1, 0, 0, 1])),
        ({(0, 1): 1, (0, 2): -1, (1, 2): 0.5}, qaoa.WarmStart([0.2, 0.9, 0.5])),
    ],
)
def test_a_backend_samples_any_problem_and_mixer(terms, mixer):
    pytest.importorskip("qiskit_ibm_runtime")
    from qiskit.providers.fake_provider import GenericBackendV2

    tee = qiskit.transpiler.CouplingMap([(0, 1), (1, 2), (1, 3), (3, 4)])
    backend = GenericBackendV2(5, coupling_map=tee, noise_info=False)
    problem = qaoa.Polynomial(terms)
    sampler = interop.qaoa_sampler(backend, key=jax.random.key(0), mixer=mixer)
    indices = sampler(problem, [0.4], [0.5], 20_000) @ 2 ** np.arange(problem.n_qubits)[::-1]
    shares = np.bincount(indices, minlength=2**problem.n_qubits) / 20_000
    np.testing.assert_allclose(
        shares, qaoa.probabilities(problem, [0.4], [0.5], mixer=mixer), atol=0.012
    )


def test_operators_keep_their_energies():
    qml = pytest.importorskip("pennylane")
    terms = [("ZZZZ", [0, 1, 3, 4], 1e9 + 1), ("ZZ", [3, 0], -2), ("Z", [1], 1e-3), ("", [], 4)]
    terms += [("ZZ", [0, 3], 0.5), ("X", [2], 1), ("X", [2], -1)]
    expected, labels = dense(terms, 6).diagonal().real, "fedcba"
    sparse = SparsePauliOp.from_sparse_list(terms, 6)

    def hamiltonian(wires):
        words = [
            qml.pauli.PauliWord({wires[q]: letter for letter, q in zip(word, on, strict=True)})
            for word, on, _ in terms
        ]
        return qml.Hamiltonian([weight for *_, weight in terms], [w.operation() for w in words])

    for problem in [
        interop.from_operator(sparse),
        interop.from_operator(qiskit.quantum_info.SparseObservable(sparse)),
        interop.from_operator(hamiltonian(range(6)), wires=6),
        interop.from_operator(hamiltonian(labels), wires=labels),
    ]:
        np.testing.assert_allclose(problem.energies(every_string(6)), expected, rtol=0, atol=1e-6)
    projector = qiskit.quantum_info.SparseObservable("01")
    assert interop.from_operator(projector).energies(every_string(2)).tolist() == [0, 0, 1, 0]
    signed = qiskit.quantum_info.Pauli("-IZ")
    assert interop.from_operator(signed).energies([[0, 1], [1, 0]]).tolist() == [-1, 1]


def test_a_wide_operator_of_high_degree_needs_no_table():
    problem = interop.from_operator(SparsePauliOp(["Z" * 1000, "I" * 999 + "Z"], [2, 1]))
    assert problem.energies(np.eye(1000)[:2]).tolist() == [-3, -1]


def test_an_operator_that_is_no_qaoa_problem_is_refused():
    qml = pytest.importorskip("pennylane")
    for operator, message in [
        (SparsePauliOp(["ZZ", "XI"], [1, 1e-7]), "diagonal.* X1"),
        (qml.Z(0) + qml.Y(1) @ qml.Z(2), "diagonal.* Y1 Z2"),
        (SparsePauliOp("ZZ", 1j), "Hermitian"),
        (SparsePauliOp("ZZ", np.array([qiskit.circuit.Parameter("a")])), "unbound"),
        (qml.Hermitian(np.eye(2), 0), "Pauli words"),
        (qml.Z(0) * np.nan, "NaN"),
        (np.eye(2), "got ndarray"),
        (qiskit.quantum_info.Operator(np.eye(2)), "got Operator"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            interop.from_operator(operator)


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
