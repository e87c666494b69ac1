"""Circuits too wide for a state vector, through the public functions."""

import jax
import numpy as np
import pytest

import qjax
from benchmarks import families
from qjax import Circuit, FidelityKernel, Gate, ProjectedKernel, column
from qjax.circuits._internal import pauli_matrix
from tests import oracle


def relabelled(circuit, seed=0):
    wires = np.random.default_rng(seed).permutation(circuit.n_qubits).tolist()
    return Circuit(circuit.n_qubits).then(circuit, wires)


def aer(circuit, params, row, save):
    """What `save` asks of Aer's matrix product state."""
    simulator = pytest.importorskip("qiskit_aer").AerSimulator(method="matrix_product_state")
    theirs = oracle.qiskit_circuit(circuit, params, row)
    save(theirs)
    return simulator.run(theirs, shots=1).result().data()


WIDE = {
    "sweep": families.ladder(40, 2),
    "sweep with bonds": families.ladder(34, 2, closed=True),
    "messages": families.on_graph(families.star(33), 2),
}


@pytest.mark.parametrize("route", WIDE)
def test_wide_circuits_equal_aer(route, float64):
    circuit = WIDE[route]
    kernel, (params, x) = ProjectedKernel(circuit), oracle.inputs(circuit, 1)
    assert qjax.estimate(kernel, 1).route == route
    qubits = [0, 16, 17, circuit.n_qubits - 1]
    saved = aer(
        circuit, params, x[0], lambda c: [c.save_density_matrix([q], str(q)) for q in qubits]
    )
    paulis = np.array([pauli_matrix(letter) for letter in "IXYZ"])
    expected = [np.einsum("pab,ba->p", paulis, saved[str(q)].data).real for q in qubits]
    found = np.sqrt(2) * np.asarray(qjax.features(kernel, params, x)).reshape(-1, 4)[qubits]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("circuit", [*WIDE.values(), families.on_graph(families.heavy_hex(127), 3)])
def test_structure_is_found_whatever_the_wires_are_called(circuit):
    plain, mixed = (qjax.estimate(ProjectedKernel(c)) for c in (circuit, relabelled(circuit)))
    assert mixed.route == plain.route and mixed.flops <= 1.1 * plain.flops


def test_the_kicked_ising_model_gives_its_published_value():
    """Begušić, Gray and Chan, arXiv:2308.05077."""
    features = qjax.features(ProjectedKernel(families.kicked_ising()), {}, [[np.pi / 4]])
    assert np.sqrt(2) * features[0, 3::4].mean() == pytest.approx(0.452804, abs=5e-6)


def test_the_program_does_not_grow_with_the_circuit():
    def size(circuit):
        kernel = ProjectedKernel(circuit)
        return str(jax.make_jaxpr(kernel.route(4).run)(*oracle.inputs(circuit, 4))).count("\n")

    for small, large in [
        (families.ladder(50, 2), families.ladder(500, 2)),
        (families.heisenberg(7, 5), families.heisenberg(7, 50)),
    ]:
        assert size(large) <= 1.2 * size(small)


@pytest.mark.parametrize("kind", [ProjectedKernel, FidelityKernel])
def test_a_refusal_names_the_cut(kind):
    kernel = kind(families.on_graph([(q, q + 1) for q in range(59)], 24))
    with pytest.raises(
        ValueError, match=r"24 two-qubit gates cross the cut between qubits 0 and 1"
    ):
        qjax.estimate(kernel)


def test_an_estimate_prints_its_parts():
    cost = qjax.estimate(FidelityKernel(families.cutn_qsvm(100)), n_rows=2000)
    assert cost.route == "chains" and cost.bytes > 4 * 2000**2 and cost.flops > 100 * 2000**2
    assert "chains" in str(cost) and "2,000 rows" in str(cost)


def test_wide_fidelities_equal_aer(float64):
    circuit = families.metcalf(40, gamma=0.3)
    params, x = oracle.inputs(circuit, 3)
    saved = [
        aer(circuit, params, row, lambda c: c.save_matrix_product_state("s"))["s"] for row in x
    ]
    chains = [
        [np.stack(site, 1) * bond for site, bond in zip(sites, [*bonds, 1], strict=True)]
        for sites, bonds in saved
    ]
    expected = [[abs(oracle.chain_overlap(a, b)) ** 2 for b in chains] for a in chains]
    np.testing.assert_allclose(qjax.gram(FidelityKernel(circuit), params, x), expected, rtol=1e-5)


def test_tiny_fidelities_keep_their_digits_and_their_gradient():
    gates = [Gate("ry", q, qjax.scale(0) * column(0)) for q in range(240)]
    kernel = FidelityKernel(Circuit(240, gates + [Gate("cx", (q, q + 1)) for q in range(239)]))
    x, params = np.array([[0], [np.pi / 3], [np.pi]]), {"scales": np.ones(1)}
    expected = np.cos((x - x.T) / 2) ** 480  # 1e-30 between the first two
    np.testing.assert_allclose(qjax.gram(kernel, params, x), expected, rtol=1e-3, atol=1e-37)
    slope = jax.jit(jax.grad(lambda p: qjax.gram(kernel, p, x)[0, 1]))(params)["scales"]
    assert slope[0] == pytest.approx(
        -expected[0, 1] * 80 * np.pi * np.tan(np.pi / 6), rel=1e-2, abs=0
    )


def test_tiles_and_blocks_of_pairs_join_up(monkeypatch):
    gates = [Gate("ry", q, column(q % 2)) for q in range(32)]
    kernel = FidelityKernel(Circuit(32, gates + [Gate("cz", (q, q + 1)) for q in range(31)]))
    x = 0.2 * np.random.default_rng(0).normal(size=(300, 2))
    expected = np.prod(np.cos((x[:, None] - x) / 2) ** 32, axis=2)
    np.testing.assert_allclose(qjax.gram(kernel, {}, x), expected, atol=2e-5)
    monkeypatch.setattr("qjax.kernels._gram._LONG_SECONDS", 0)
    monkeypatch.setattr("qjax.kernels._gram._SECONDS_IN_A_PIECE", 1e-4)
    found = qjax.gaussian_gram(kernel, {}, x[:70], gamma=0.5)
    np.testing.assert_allclose(found, np.exp(expected[:70, :70] - 1), atol=2e-5)


@pytest.mark.parametrize("layers", [2, 3])
def test_the_gradient_of_a_wide_fidelity_alignment(layers, float64):
    kernel = FidelityKernel(families.ladder(32, layers))
    params, x = oracle.inputs(kernel.circuit, 5)
    oracle.assert_gradient(lambda p: qjax.alignment(kernel, p, 0.1 * x, x[:, 0]), params)


def test_an_estimator_gives_the_fidelity_kernel_a_qubit_for_each_column(tmp_path):
    x = np.random.default_rng(0).normal(size=(60, 32))
    x[:, :8] += 2 * (y := np.arange(60) % 2)[:, None]
    model = qjax.LightConeClassifier(kernel="fidelity", depth=2, steps=0, random_state=0)
    assert model.fit(x[:40], y[:40]).score(x[40:], y[40:]) >= 0.9
    assert model.members_[0].embedding.kernel.circuit.n_qubits == 32
    # The file holds rows, and not chains, whose form a later planner may choose otherwise.
    qjax.save(model, tmp_path / "model.qjax")
    copy = qjax.load(tmp_path / "model.qjax")
    assert np.isin(copy.members_[0].centres, model.scaler_(x[:40])).all()
    np.testing.assert_array_equal(copy.predict_proba(x[40:]), model.predict_proba(x[40:]))


def test_only_a_long_round_of_training_waits_for_a_faster_route(monkeypatch):
    kernel = ProjectedKernel(families.on_graph(families.grid(10), 2))
    x, routes = np.random.default_rng(0).normal(size=(100, 100)), []

    def note_the_route(*_):
        routes.append(kernel.route(len(x)).name)
        raise KeyboardInterrupt

    monkeypatch.setattr("qjax.selection.training._train.descend", note_the_route)
    for steps in (5, 500):
        with pytest.raises(KeyboardInterrupt):
            qjax.train(kernel, x, x[:, 0], key=jax.random.key(0), steps=steps)
    assert routes == ["sweep of each cone", "cones"]
    assert kernel.route(len(x)).name == "sweep of each cone"
