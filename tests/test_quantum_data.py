import jax
import numpy as np
import pytest
from sklearn.svm import SVC

import qjax
from qjax import ProjectedKernel, States, brickwork
from qjax.circuits._internal import pauli_matrix
from tests import oracle

KEY = jax.random.key(0)


def random_vectors(n_rows, n_qubits):
    vectors = np.random.default_rng(0).normal(size=(n_rows, 2**n_qubits, 2)) @ [1, 1j]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize(
    "kernel",
    [
        ProjectedKernel(brickwork(6, 2, n_features=0)),
        ProjectedKernel(oracle.random_circuit(1, 5, 14, n_features=0), [(2, 0), 4]),
    ],
)
def test_every_form_of_input_equals_pennylane(kernel, float64):
    n = kernel.circuit.n_qubits
    params, vectors = oracle.inputs(kernel.circuit, 1)[0], random_vectors(4, n)
    evolved = vectors @ oracle.unitary(kernel.circuit, params).T
    expected = oracle.reduced_grams(evolved, kernel.subsystems).mean(axis=0)
    order = np.roll(range(n), 2)
    forms = [
        States(vectors),
        States(vectors.reshape(4, *[2] * n).transpose(0, *1 + order).reshape(4, -1), wires=order),
        States(oracle.reduced(vectors, range(n))),
        States.reduced(
            {c.qubits[::-1]: oracle.reduced(vectors, c.qubits[::-1]) for c in kernel.cones}, n
        ),
    ]
    for states in forms:
        np.testing.assert_allclose(qjax.gram(kernel, params, states), expected, atol=1e-10)
    np.testing.assert_allclose(
        qjax.statevector(kernel.circuit, params, forms[1]), evolved, atol=1e-10
    )
    oracle.assert_gradient(lambda p: qjax.alignment(kernel, p, forms[0], [0, 1, 1, 0]), params)


def test_mixed_states_and_cones_as_wide_as_the_register():
    kernel = ProjectedKernel(brickwork(12, 6, n_features=0), [3])
    qml = pytest.importorskip("pennylane")
    params, vectors = oracle.inputs(kernel.circuit, 1)[0], random_vectors(2, 12)
    gates = [
        qml.StatePrep(vectors, range(12)),
        *oracle.operations(kernel.circuit, params, np.zeros(0)),
    ]
    expected = oracle.reduced_grams(oracle.run(12, gates, 2), [(3,)])[0]
    np.testing.assert_allclose(qjax.gram(kernel, params, States(vectors)), expected, atol=1e-5)
    mixed = States([np.diag([0.7, 0.3]), np.eye(2) / 2])
    gram = qjax.gram(ProjectedKernel(qjax.Circuit(1)), {}, mixed)
    np.testing.assert_allclose(gram, [[0.58, 0.5], [0.5, 0.5]], atol=1e-6)


def test_a_chain_of_a_hundred_sites_from_reduced_states():
    kernel, random = (
        ProjectedKernel(brickwork(100, 1, n_features=0, ring=False)),
        np.random.default_rng(0),
    )
    up = random.uniform(size=(60, 100))
    sites = np.stack([up, 1 - up], axis=2)
    pairs = {
        (q, q + 1): np.einsum("na,nb->nab", sites[:, q], sites[:, q + 1]).reshape(60, 4, 1)
        * np.eye(4)
        for q in range(0, 100, 2)
    }
    states, y = States.reduced(pairs), np.sign(up[:, 63] - 0.5)
    fit = qjax.train(kernel, states, y, key=KEY, steps=100, max_rounds=2)
    assert qjax.qubit_importance(kernel, fit.shares).argmax() in (62, 63)
    small = qjax.prune(fit, top=1)
    assert small.qubits == (62, 63)
    value = qjax.alignment(small.kernel, small.params, small.inputs(states), y)
    assert value == pytest.approx(fit.term_alignments[fit.shares.argmax()], abs=1e-4)
    deeper = ProjectedKernel(brickwork(100, 2, n_features=0), [5])
    with pytest.raises(ValueError, match=r"covers the cone on qubits \(4, 5, 6, 7\)"):
        qjax.gram(deeper, deeper.init(KEY), states)


def test_training_finds_the_key_qubit_of_scrambled_states():
    states, y = qjax.datasets.scrambled_states(KEY, 160, n_qubits=6, depth=2)
    kernel = ProjectedKernel(brickwork(6, 2, n_features=0))
    fits = qjax.sweep(kernel, states[:80], y[:80], keys=jax.random.split(KEY, 4))
    small = qjax.prune(max(fits, key=lambda fit: fit.alignment), top=1)
    features = qjax.features(small.kernel, small.params, small.inputs(states))
    assert 3 in small.qubits
    assert SVC(kernel="linear").fit(features[:80], y[:80]).score(features[80:], y[80:]) > 0.85


@pytest.mark.parametrize(("n_rows", "n_qubits"), [(4, 6), (60, 7), (60, 8)])
def test_cluster_ising_states_have_the_lowest_energy(n_rows, n_qubits):
    states, labels, couplings = qjax.datasets.cluster_ising(KEY, n_rows, n_qubits=n_qubits)

    def ring(word):
        letters = list(word.ljust(n_qubits, "I"))
        return sum(pauli_matrix("".join(np.roll(letters, at))).real for at in range(n_qubits))

    even = np.diag(pauli_matrix("Z" * n_qubits)).real > 0
    ising, cluster = (ring(word)[np.ix_(even, even)] for word in ("YY", "XZX"))
    for vector, coupling in zip(np.asarray(states.vectors())[:, even], couplings, strict=True):
        matrix = coupling * ising - cluster
        lowest = np.linalg.eigvalsh(matrix)[0]
        np.testing.assert_allclose(matrix @ vector, lowest * vector, atol=1e-5)
    np.testing.assert_array_equal(labels, np.sign(1 - couplings))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((2, 4)), "norm 1"),
        (np.eye(3), "shape"),
        (np.array([1.0, 0]), "shape"),
        ([np.eye(2)], "trace 1"),
        ([[[0.5, 0.5], [0, 0.5]]], "Hermitian"),
        ([np.diag([1.5, -0.5])], "negative eigenvalue"),
        ([[np.nan, 1]], "NaN"),
    ],
)
def test_inputs_that_are_not_states(array, message):
    with pytest.raises(ValueError, match=message):
        States(array)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (ProjectedKernel(brickwork(2, 1)), "n_features=0"),
        (ProjectedKernel(brickwork(3, 1, n_features=0)), "2 qubits"),
        (qjax.FisherKernel(brickwork(2, 1, n_features=0)), "fidelity kernel only"),
    ],
)
def test_kernels_that_cannot_take_these_states(kernel, message):
    with pytest.raises(ValueError, match=message):
        qjax.gram(kernel, kernel.init(KEY), States(np.eye(4)))
