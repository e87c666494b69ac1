"""What must hold for any input, and small inputs that test it hard."""

import copy
import pickle

import jax
import numpy as np
import pytest

import qjax
from qjax import Circuit, Gate, NoisyProjectedKernel, ProjectedKernel, brickwork, column
from qjax.selection._internal import assess
from qjax.simulator.bonds._sweeps import sweep_in_time
from qjax.simulator.cones._plans import expectation_plan
from qjax.simulator.register._routes import RegisterExpectations
from tests import oracle

KEY = jax.random.key(0)
TURN = Circuit(1, [Gate("ry", 0, column(0))])


@pytest.mark.parametrize(
    "route",
    [
        RegisterExpectations(TURN, ((0,),)),
        sweep_in_time(TURN, ((0,),), False),
        expectation_plan(TURN, ((0,),), False),
    ],
    ids=lambda route: route.name,
)
def test_a_large_angle_gives_its_cosine(route):
    params = TURN.check_params({})
    for x in np.float32([[9e3, -5e3, 3, 1], [1e6, 1e8, 1.7e9, -3e38]]):
        heights = jax.jit(route.run)(params, x[:, None])[:, 3]
        np.testing.assert_allclose(heights, np.cos(x.astype(float)), atol=2e-6)


@pytest.mark.parametrize("kind", [ProjectedKernel, qjax.FidelityKernel])
@pytest.mark.parametrize("seed", range(2))
def test_a_gram_value_is_bounded(kind, seed):
    kernel = kind(oracle.random_circuit(seed, 3, 25))
    params, x = oracle.inputs(kernel.circuit, 16, seed)
    matrix = qjax.gram(kernel, params, np.float32(x * np.logspace(0, 15, 16)[:, None]))
    assert matrix.min() >= -1e-5 and matrix.max() <= 1 + 1e-5


@pytest.mark.parametrize(
    "call",
    [
        lambda circuit, x: qjax.gram(ProjectedKernel(circuit), {}, x),
        lambda circuit, x: qjax.gram(qjax.FidelityKernel(circuit), {}, 0 * x, x),
        lambda circuit, x: qjax.alignment(ProjectedKernel(circuit), {}, x, [0, 1]),
        lambda circuit, x: qjax.train(ProjectedKernel(circuit), x, [0, 1], key=KEY),
        lambda circuit, x: qjax.statevector(circuit, {}, x),
        lambda circuit, x: qjax.reduced_states(circuit, {}, x, 0),
        lambda circuit, x: qjax.expectation(circuit, {}, x, "Z0"),
    ],
)
def test_an_angle_that_cannot_be_had_is_named(call):
    circuit = Circuit(1, [Gate("rx", 0, column(0)), Gate("ry", 0, column(1).apply("arccos"))])
    with pytest.raises(ValueError, match=r"row 1 .* column 1 is 1.02.* gate 1 \(ry on \[0\]\)"):
        call(circuit, np.array([[0, 0.5], [0, 1.02]]))
    with pytest.raises(ValueError, match=r"row 0 .* column 0 is 1700000001.*enable float64"):
        call(circuit, np.array([[1_700_000_001, 0], [0, 0]]))


def test_a_large_column_is_welcome_once_the_circuit_scales_it():
    circuit, x = Circuit(1, [Gate("ry", 0, 1e-9 * column(0))]), np.array([[1_700_000_001.0]])
    assert qjax.expectation(circuit, {}, x, "Z0")[0] == pytest.approx(np.cos(1.7), abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "key", "known"),
    [(NoisyProjectedKernel, "depolarising", "'damping'"), (ProjectedKernel, "damping", "'scales'")],
)
def test_a_parameter_that_nothing_reads_is_refused(kind, key, known):
    with pytest.raises(ValueError, match=f"{key}.*known keys.*{known}"):
        qjax.gram(kind(TURN), {key: 0.3}, [[1.0]])


def test_noise_rates_are_held_in_training_and_kept_in_pruning():
    kernel = NoisyProjectedKernel(brickwork(4, 1))
    x, y = qjax.datasets.parity(KEY, 30, n_features=4)
    start = kernel.init(KEY) | {"damping": 0.2}
    fit = qjax.train(kernel, x, y, key=KEY, start=start, steps=20, max_rounds=1)
    small = qjax.prune(fit)
    assert fit.params["damping"] == small.params["damping"] == pytest.approx(0.2)
    np.testing.assert_allclose(
        qjax.gram(small.kernel, small.params, small.inputs(x), weights=small.weights),
        qjax.gram(kernel, fit.params, x, weights=fit.weights),
        atol=1e-5,
    )


@pytest.mark.parametrize("kind", [ProjectedKernel, qjax.FisherKernel, qjax.FidelityKernel])
def test_pruning_keeps_the_gram_matrix(kind):
    kernel = kind(oracle.random_circuit(5, 6, 16))
    params, x = oracle.inputs(kernel.circuit, 12)
    fit = assess(kernel, params, x, x[:, 0])
    small = qjax.prune(fit)
    np.testing.assert_allclose(
        qjax.gram(small.kernel, small.params, small.inputs(x), weights=small.weights),
        qjax.gram(kernel, params, x, weights=fit.weights),
        atol=1e-5,
    )


def test_a_mini_batch_may_miss_a_rare_class():
    kernel, x = ProjectedKernel(brickwork(2, 1)), np.random.default_rng(0).normal(size=(300, 2))
    fit = qjax.train(kernel, x, np.arange(300) < 1, key=KEY, batch_size=7, steps=20, max_rounds=1)
    assert np.isfinite(fit.history).all() and (fit.history == 0).any()


def test_old_programs_are_dropped_before_the_memory_maps_run_out(monkeypatch):
    if not qjax._programs._MAPS.exists():
        pytest.skip("only Linux limits memory maps")
    for column_count in (1, 2):
        qjax.statevector(Circuit(1, n_features=column_count), {}, np.zeros((1, column_count)))
        monkeypatch.setattr("qjax._programs._MOST_MAPS", 0)
    assert qjax._programs._compiled.cache_info().currsize == 1


def test_an_angle_of_thousands_of_terms():
    angle = sum(column(index % 3) * 0.001 for index in range(3000))
    assert pickle.loads(pickle.dumps(angle)) == copy.deepcopy(angle) == angle != angle + 1
    assert repr(angle).count("column") == 3000
    assert angle.evaluate(lambda kind, at: at, np) == pytest.approx(3)


@pytest.mark.parametrize("kind", [ProjectedKernel, qjax.FisherKernel, qjax.FidelityKernel])
def test_nearby_numbers_of_rows_share_their_programs(kind):
    kernel = kind(brickwork(3, 1))
    params, x = oracle.inputs(kernel.circuit, 31)
    programs = qjax._programs._compiled.cache_info
    for n_rows in (31, 22, 17):
        before, rows = programs().misses, x[:n_rows]
        expected = oracle.term_grams(kernel, params, rows).mean(axis=0)
        np.testing.assert_allclose(qjax.gram(kernel, params, rows), expected, atol=1e-5)
        fit = qjax.train(kernel, rows, rows[:, 0], key=KEY, start=params, steps=1, max_rounds=1)
        assert fit.history[0] == pytest.approx(oracle.alignment(expected, rows[:, 0]), abs=1e-5)
        assert n_rows == 31 or programs().misses == before
