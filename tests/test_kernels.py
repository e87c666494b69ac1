import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qjax
from qjax import Circuit, FidelityKernel, FisherKernel, Gate, ProjectedKernel, brickwork, column
from qjax.simulator.cones._fisher import fisher_plan
from tests import oracle

PAULI_ROTATIONS = ("rx", "ry", "rz", "rxx", "ryy", "rzz", "rzx")
KERNELS = {
    "projected ring": ProjectedKernel(brickwork(8, 3)),
    "projected odd": ProjectedKernel(brickwork(7, 2)),
    "projected deep": ProjectedKernel(brickwork(4, 5)),
    "projected random": ProjectedKernel(oracle.random_circuit(1, 9, 30)),
    "projected groups": ProjectedKernel(brickwork(6, 1), [(2, 0), 5, (1, 4, 3)]),
    "fisher ring": FisherKernel(brickwork(4, 2)),
    "fisher odd": FisherKernel(brickwork(3, 2)),
    "fisher random": FisherKernel(oracle.random_circuit(2, 5, 30, trainable=PAULI_ROTATIONS)),
    "fidelity": FidelityKernel(brickwork(5, 2)),
    "fidelity random": FidelityKernel(oracle.random_circuit(3, 2, 15)),
}
SMALL = {
    "projected": ProjectedKernel(brickwork(4, 2)),
    "fisher": FisherKernel(brickwork(2, 1)),
    "fidelity": FidelityKernel(brickwork(2, 2)),
}


def problem(kernel, n_rows):
    params, x = oracle.inputs(kernel.circuit, n_rows)
    weights = np.random.default_rng(0).uniform(size=kernel.n_terms)
    return params, x, np.sign(x[:, 0] + 0.3), weights / weights.sum()


@pytest.mark.parametrize("name", KERNELS)
def test_gram_equals_pennylane(name):
    kernel = KERNELS[name]
    params, x, _, weights = problem(kernel, 6)
    expected = np.tensordot(weights, oracle.term_grams(kernel, params, x), 1)
    gram = qjax.gram(kernel, params, x, weights=weights)
    np.testing.assert_allclose(gram, expected, atol=1e-5, rtol=0)
    with jax.enable_x64(True):
        features = np.asarray(qjax.features(kernel, params, x))
    scaled = features * np.repeat(weights, kernel.term_sizes)
    np.testing.assert_allclose(scaled @ features.T, expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("name", SMALL)
def test_many_rows_against_one(name):
    kernel = SMALL[name]
    params, x, y, _ = problem(kernel, 20_000)
    expected = oracle.term_grams(kernel, params, x, [7]).mean(axis=0)
    np.testing.assert_allclose(qjax.gram(kernel, params, x, x[[7]]), expected, atol=1e-5, rtol=0)

    def step():
        value, gradient = jax.value_and_grad(qjax.alignment, 1)(kernel, params, x, y)
        return float(value), np.asarray(gradient["angles"])

    value, gradient = step()
    with jax.enable_x64(True):
        features = np.asarray(qjax.features(kernel, params, x))
        np.testing.assert_allclose(gradient, step()[1], atol=1e-5)
    features, y = features - features.mean(axis=0), y - y.mean()
    exact = np.sum((y @ features) ** 2) / np.linalg.norm(features.T @ features) / (y @ y)
    assert value == pytest.approx(exact, abs=1e-5)


def test_cross_gram_uses_both_and_duplicates_get_the_diagonal():
    kernel = SMALL["fisher"]
    params, x, *_ = problem(kernel, 6)
    x[5] = x[0]
    cross = qjax.gram(kernel, params, x[:3], x[3:])
    expected = oracle.term_grams(kernel, params, x).mean(axis=0)[:3, 3:]
    np.testing.assert_allclose(cross, expected, atol=1e-5)
    assert cross[0, 2] == pytest.approx(2, abs=1e-5)


@pytest.mark.parametrize("name", ["projected", "fidelity"])
def test_gaussian_gram(name, float64):
    kernel = SMALL[name]
    params, x, _, weights = problem(kernel, 5)
    linear = np.tensordot(weights, oracle.term_grams(kernel, params, x), 1)
    distances = np.add.outer(linear.diagonal(), linear.diagonal()) - 2 * linear

    def gaussian(params):
        return qjax.gaussian_gram(kernel, params, x, x[:2], weights=weights, gamma=3.0)

    np.testing.assert_allclose(gaussian(params), np.exp(-3 * distances)[:, :2], atol=1e-10)
    oracle.assert_gradient(lambda params: gaussian(params).sum(), params)


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("n_rows", [9, 70])  # fewer and more rows than features
@pytest.mark.parametrize("centered", [False, True])
def test_alignment_equals_the_definition(name, n_rows, centered):
    kernel = SMALL[name]
    params, x, y, weights = problem(kernel, n_rows)
    grams = oracle.term_grams(kernel, params, x)
    classes = qjax.encode_labels(np.arange(n_rows) % 3)
    for target in (y, 1e6 * x[:, 1] + 3e6, *([classes] if centered else [])):
        value = qjax.alignment(kernel, params, x, target, weights=weights, centered=centered)
        expected = oracle.alignment(np.tensordot(weights, grams, 1), target, centered)
        assert value == pytest.approx(expected, abs=1e-5)
    if not centered:
        alone = qjax.term_alignments(kernel, params, x, y, centered=False)
        np.testing.assert_allclose(alone, [oracle.alignment(k, y, False) for k in grams], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "n_rows"),
    [("projected", 9), ("projected", 2500), ("fisher", 9), ("fisher", 70), ("fidelity", 9)],
)
def test_alignment_gradient_also_at_zero_weights(name, n_rows, float64):
    kernel = SMALL[name]
    params, x, y, weights = problem(kernel, n_rows)
    weights[1::3] = 0
    oracle.assert_gradient(
        lambda point: qjax.alignment(kernel, *point[:2], y, weights=point[2]), (params, x, weights)
    )


def test_streamed_rows_give_the_same_alignment_and_gradient(float64, monkeypatch):
    kernel = SMALL["projected"]
    params, x, y, _ = problem(kernel, 101)
    monkeypatch.setattr("qjax.kernels._moments._chunk_bytes", lambda: 12 * 8 * 30)
    expected = oracle.alignment(oracle.term_grams(kernel, params, x).sum(axis=0), y)
    assert qjax.alignment(kernel, params, x, y) == pytest.approx(expected, abs=1e-10)
    oracle.assert_gradient(lambda params: qjax.alignment(kernel, params, x, y), params)


def test_alignment_under_jit_and_vmap():
    kernel = SMALL["projected"]
    _, x, y, _ = problem(kernel, 9)
    batch = jax.vmap(kernel.init)(jax.random.split(jax.random.key(0), 3))
    values = jax.jit(jax.vmap(qjax.alignment, (None, 0, None, None)))(kernel, batch, x, y)
    last = jax.tree.map(lambda leaf: leaf[2], batch)
    expected = oracle.alignment(oracle.term_grams(kernel, last, x).sum(axis=0), y)
    assert values[2] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("n_rows", [9, 2500])
def test_a_small_spread_survives_centring(n_rows):
    kernel = SMALL["projected"]
    params, x, y, _ = problem(kernel, n_rows)
    x = 0.5 + 1e-4 * x
    expected = oracle.alignment(oracle.term_grams(kernel, params, x).sum(axis=0), y)
    assert qjax.alignment(kernel, params, x, y) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("kind", [ProjectedKernel, FidelityKernel])
def test_a_constant_kernel_scores_zero(kind):
    gates = [Gate("rx", 0, 0.3), Gate("ry", 0, column(0)), Gate("ry", 0, -column(0))]
    kernel = kind(Circuit(2, [*gates, Gate("ry", 0, qjax.parameter(0))]))
    params, x, y, _ = problem(kernel, 9)
    value, gradient = jax.value_and_grad(qjax.alignment, 1)(kernel, params, x, y)
    assert value == 0 and jnp.isfinite(gradient["angles"]).all()


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[0, 1, 2, np.nan], [0, 1, 2, 3]], [0, 1], r"NaN or infinite.*\[0, 3\]"),
        ([[0, 1, 2, 1e300], [0, 1, 2, 3]], [0, 1], "NaN or infinite"),
        (np.eye(3), [0, 1, 0], r"\(rows, 4\), got \(3, 3\)"),
        (np.zeros((0, 4)), [], "no rows"),
        (np.eye(4), [1, 1, 1, 1], "one class"),
        (np.eye(4), [0, 1], "each of 4 rows"),
        (np.eye(4), [0, 1, 0, np.inf], "NaN or infinite"),
        (np.eye(4), list("abab"), "encode_labels"),
        (1j * np.eye(4), [0, 1, 0, 1], "qjax.States"),
    ],
)
def test_bad_data(x, y, message):
    kernel = SMALL["projected"]
    with pytest.raises(ValueError, match=message):
        qjax.alignment(kernel, kernel.init(jax.random.key(0)), x, y)


def test_a_cone_too_wide_names_its_width():
    kernel = ProjectedKernel(brickwork(50, 24), [0])
    with pytest.raises(
        ValueError,
        match=r"24 two-qubit gates cross the cut between qubits.*48 qubits.*Lower the depth",
    ):
        qjax.gram(kernel, *oracle.inputs(kernel.circuit, 2))


def test_fisher_kernel_needs_a_trainable_gate():
    with pytest.raises(ValueError, match="trainable rotation"):
        FisherKernel(Circuit(1, [Gate("ry", 0, column(0))]))


class Accelerator:
    platform = "gpu"

    def memory_stats(self):
        return {"bytes_limit": 8 << 30}


def test_a_plan_is_not_reused_on_another_kind_of_device(monkeypatch):
    kernel = qjax.ProjectedKernel(qjax.brickwork(20, 3))

    def leads_with_the_block():
        return all(getattr(batch.operation, "first", True) for batch in kernel.route(99).batches)

    assert not leads_with_the_block()
    with monkeypatch.context() as patch:
        patch.setattr("qjax._device.current_device", Accelerator)
        assert leads_with_the_block()
    assert not leads_with_the_block()


@pytest.mark.parametrize(("kind", "depth"), [(qjax.ProjectedKernel, 4), (qjax.FisherKernel, 2)])
def test_the_layout_for_accelerators(kind, depth, float64, monkeypatch):
    """Wide products and plain derivative rules. No other test compiles this circuit."""
    monkeypatch.setattr("qjax._device.current_device", Accelerator)
    monkeypatch.setattr("qjax.simulator._choice._regret", lambda route, _: route.name != "cones")
    circuit = qjax.brickwork(8, depth, n_features=7, ring=False)
    kernel = kind(circuit).subset([4] if depth == 4 else [3, 40, 44])
    params, x = oracle.inputs(circuit, 5)
    assert all(getattr(batch.operation, "first", True) for batch in kernel.route(5).batches)
    expected = oracle.term_grams(kernel, params, x).mean(axis=0)
    np.testing.assert_allclose(qjax.gram(kernel, params, x), expected, atol=1e-10)
    oracle.assert_gradient(lambda point: qjax.alignment(kernel, point, x, x[:, 0]), params)


def test_fisher_terms_of_one_block_are_not_joined_into_a_wider_cone():
    gates = [qjax.Gate("ry", wire, qjax.column(wire)) for wire in range(8)]
    gates += [qjax.Gate("cx", pair) for pair in [(0, 1), (1, 2), (2, 3), (7, 6), (6, 5), (5, 4)]]
    gates += [qjax.Gate("rx", wire, qjax.column(wire)) for wire in (3, 4)]
    gates += [qjax.Gate("ry", wire, qjax.parameter(wire - 3)) for wire in (3, 4)]
    kernel = qjax.FisherKernel(qjax.Circuit(8, [*gates, qjax.Gate("cz", (3, 4))]))
    plan = fisher_plan(kernel.circuit, kernel.cones)
    assert max(batch.entries for batch in plan.batches) == 2 * 2**4
    params, x = oracle.inputs(kernel.circuit, 3)
    expected = oracle.term_grams(kernel, params, x).mean(axis=0)
    np.testing.assert_allclose(qjax.gram(kernel, params, x), expected, atol=1e-5)
