"""Pruning, ordering, screening, the explicit model, noise and the quantumness report."""

import jax
import numpy as np
import pytest
from scipy.linalg import sqrtm

import qjax
from qjax import FisherKernel, NoisyProjectedKernel, ProjectedKernel, brickwork
from qjax.circuits._internal import pauli_matrix
from qjax.selection import Ordering
from qjax.selection._internal import assess
from tests import oracle

KEY = jax.random.key(0)


@pytest.mark.parametrize(
    "kernel",
    [
        ProjectedKernel(brickwork(8, 2, n_features=11)),
        ProjectedKernel(oracle.random_circuit(4, 8, 24, n_features=6)),
        FisherKernel(brickwork(6, 1)),
    ],
)
def test_a_pruned_gram_equals_the_original_with_other_weights_zero(kernel):
    params, x = oracle.inputs(kernel.circuit, 12)
    weights = np.random.default_rng(0).uniform(size=kernel.n_terms)
    fit = assess(kernel, params, x, x[:, 0], weights=weights)
    small = qjax.prune(qjax.prune(fit, top=3), top=2)
    kept = weights * np.isin(np.arange(kernel.n_terms), np.argsort(-fit.shares)[:2])
    expected = np.tensordot(kept, oracle.term_grams(kernel, params, x), 1)
    gram = qjax.gram(small.kernel, small.params, x[:, small.columns], weights=small.weights)
    np.testing.assert_allclose(gram, expected, atol=1e-5)
    assert small.alignment == pytest.approx(oracle.alignment(expected, x[:, 0]), abs=1e-5)
    assert all(small.counts[part] < fit.counts[part] for part in ("qubits", "gates", "parameters"))
    for share in (0.3, 0.9, 1.0):
        count = qjax.prune(fit, share=share).kernel.n_terms
        ranked = np.sort(fit.shares)[::-1]
        assert ranked[:count].sum() >= share - 1e-9 and ranked[: count - 1].sum() < share + 1e-9


def test_reordering_keeps_the_best_order_on_held_out_rows():
    kernel = ProjectedKernel(brickwork(4, 1))
    x, y = qjax.datasets.parity(KEY, 120, n_features=4, columns=(0, 2))
    found = qjax.reorder(kernel, x[:60], y[:60], key=KEY, held_out=(x[60:], y[60:]), n_orders=5)
    first, second = found.fits[:2]
    importance = qjax.cone_importance(kernel, first.weights)
    assert second.columns == tuple(np.argsort(-importance, kind="stable"))
    scores = [
        oracle.alignment(
            np.tensordot(f.weights, oracle.term_grams(kernel, f.params, f.inputs(x[60:])), 1),
            y[60:],
        )
        for f in found.fits
    ]
    np.testing.assert_allclose(found.held_out_alignments, scores, atol=1e-4)
    assert Ordering(found.fits[:3], np.array([0.1, 0.7, 0.2])).best is second


def test_reordering_holds_out_whole_groups(monkeypatch):
    x, y = qjax.datasets.parity(KEY, 80, n_features=4)
    x[:, 3] = groups = np.arange(80) % 20
    seen = []

    def train(kernel, rows, *arguments, **options):
        seen.append(rows[:, 3])
        return qjax.train(kernel, rows, *arguments, **options)

    monkeypatch.setattr("qjax.selection._ordering.train", train)
    qjax.reorder(ProjectedKernel(brickwork(4, 1)), x, y, key=KEY, groups=groups, n_orders=1)
    assert np.unique(seen[0], return_counts=True)[1].tolist() == [4] * 15


def test_screening_seats_a_pair_in_a_block_and_a_triple_in_a_cone():
    x = np.random.default_rng(0).normal(size=(1500, 21))
    x[:, 5] = 7.0
    y = np.sign(x[:, 3] * x[:, 17]) + np.sign(x[:, 0] * x[:, 9] * x[:, 20]) + x[:, 11]
    found = qjax.screen(x, y)
    assert {interaction.columns for interaction in found.interactions} == {(3, 17), (0, 9, 20)}
    assert found.main_effects.argmax() == 11 and sorted(found.order) == list(range(21))
    for depth, columns in ((1, {3, 17}), (2, {0, 9, 20})):
        cones = ProjectedKernel(brickwork(21, depth)).cones
        assert any(columns <= set(found.order[list(cone.columns)]) for cone in cones)


def test_screening_noise_rarely_finds_anything():
    def finds(seed):
        random = np.random.default_rng(seed)
        return bool(
            qjax.screen(random.normal(size=(200, 12)), random.normal(size=200)).interactions
        )

    assert sum(map(finds, range(40))) <= 6  # two searches, each at 0.05


def test_expectation_equals_the_matrix_element(float64):
    circuit = brickwork(5, 1)
    params, x = oracle.inputs(circuit, 3)
    observable = {"X3 Y0": 0.5, "Z1": -2.0, "Y0 Z1 X2 I3 Y4": 1.5, "I0": 0.25}
    matrix = sum(
        map(
            np.multiply,
            observable.values(),
            map(pauli_matrix, ("YIIXI", "IZIII", "YZXIY", "IIIII")),
            strict=True,
        )
    )
    psi = oracle.states(circuit, params, x)
    expected = np.einsum("na,ab,nb->n", psi.conj(), matrix, psi).real
    np.testing.assert_allclose(
        qjax.expectation(circuit, params, x, observable), expected, atol=1e-10
    )
    oracle.assert_gradient(lambda p: qjax.expectation(circuit, p, x, observable).sum(), params)
    with pytest.raises(ValueError, match="Pauli words"):
        qjax.expectation(circuit, params, x, "ZZ")


def test_the_explicit_model_learns_parity():
    x, y = qjax.datasets.parity(KEY, 120, n_features=4)
    fit = qjax.train_explicit(brickwork(4, 1), x[:60], y[:60], observable="Z0", key=KEY)
    np.testing.assert_allclose(fit.predict(x[60:]), y[60:], atol=0.1)


@pytest.mark.parametrize("circuit", [brickwork(4, 2), oracle.random_circuit(5, 3, 16)])
def test_noise_equals_pennylanes_mixed_state_device(circuit, float64):
    qml = pytest.importorskip("pennylane")
    params, x = oracle.inputs(circuit, 2)
    kernel = NoisyProjectedKernel(circuit, depolarizing=0.02, damping=0.05)
    words = [
        pauli(wire) for wire in range(circuit.n_qubits) for pauli in (qml.I, qml.X, qml.Y, qml.Z)
    ]
    for row, features in zip(x, qjax.features(kernel, params, x), strict=True):
        gates = []
        for gate in oracle.operations(circuit, params, row):
            gates += [gate, *(qml.DepolarizingChannel(0.02, wire) for wire in gate.wires)]
            gates += [qml.AmplitudeDamping(0.05, wire) for wire in gate.wires]
        tape = qml.tape.QuantumScript(gates, [qml.expval(word) for word in words])
        (expected,) = qml.execute([tape], qml.device("default.mixed", wires=circuit.n_qubits))
        np.testing.assert_allclose(features * 2**0.5, expected, atol=1e-10)
    if circuit.n_qubits == 3:
        point = params | {"depolarizing": 0.02, "damping": 0.05}
        oracle.assert_gradient(lambda point: qjax.gram(kernel, point, x)[0, 1], point)


def test_quantumness_tells_a_linear_task_from_one_that_needs_entanglers():
    x, parity = qjax.datasets.parity(KEY, 80, n_features=16)
    kernel = ProjectedKernel(brickwork(16, 1))
    hard = qjax.quantumness(x, parity, key=KEY, kernel=kernel)
    assert hard.scores["trained kernel"][0] == 1 and hard.widest_cone == 2
    assert hard.leads["tuned classical kernels"][0] > 0.05
    easy = qjax.quantumness(x, x[:, 3], key=KEY, kernel=kernel)
    assert easy.scores["tuned classical kernels"][0] == 1
    # The linear kernel has rank 16 on 64 rows. No two matrices of one trace are nearer than 1.
    assert min(hard.geometric_difference, easy.geometric_difference) >= 1
    assert str(easy).splitlines()[-1].startswith("No: on held-out rows")


def test_geometric_difference_of_diagonal_kernels():
    classical, quantum = np.diag([1.8, 0.2]), np.diag([0.5, 1.5])
    value = qjax.geometric_difference(classical, quantum, regularization=0)
    assert value == pytest.approx(np.sqrt(1.5 / 0.2))


def test_geometric_difference_equals_its_definition():
    factors = np.random.default_rng(0).normal(size=(2, 6, 9))
    classical, quantum = (f @ f.T * 6 / np.sum(f**2) for f in factors)
    inverse = np.linalg.inv(classical + 0.01 * np.eye(6))
    inner = sqrtm(quantum) @ inverse @ classical @ inverse @ sqrtm(quantum)
    value = qjax.geometric_difference(3 * classical, quantum)
    assert value == pytest.approx(np.sqrt(np.linalg.norm(inner, 2)))
