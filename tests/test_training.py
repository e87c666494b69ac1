from dataclasses import dataclass

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.optimize import nnls

import qjax
from qjax import Circuit, FisherKernel, Gate, ProjectedKernel, brickwork, column
from qjax.kernels import Overlaps
from qjax.selection.training._weights import best_weights
from tests import oracle

KEY = jax.random.key(0)
KERNEL = ProjectedKernel(brickwork(4, 1))
X, Y = qjax.datasets.parity(KEY, 60, n_features=4)


class Waves(qjax.Kernel):
    term_sizes = (2, 2, 2, 2)

    def init(self, key):
        return jax.random.uniform(key, (4,), minval=0.5)

    def feature_map(self, params, x):
        return jnp.stack([jnp.cos(params * x), jnp.sin(params * x)], 2).reshape(len(x), 8)


@pytest.mark.parametrize(
    ("kernel", "n_rows"),
    [
        (ProjectedKernel(brickwork(6, 1), [0, 1, 2, 2, 5, (0, 1)]), 60),  # a term twice
        (ProjectedKernel(brickwork(8, 1)), 3),  # more terms than the rows can tell apart
        (FisherKernel(brickwork(4, 1)), 12),  # constant and equal terms
    ],
)
@pytest.mark.parametrize("centered", [False, True])
def test_weights_reach_the_objective_of_nnls(kernel, n_rows, centered):
    params, x = oracle.inputs(kernel.circuit, n_rows)
    y = np.sign(x[:, 0] - np.median(x[:, 0]) + 1e-9)
    grams, target = oracle.term_grams(kernel, params, x), np.outer(y, y)
    columns = (oracle.centre(grams) if centered else grams).reshape(len(grams), -1).T
    best, _ = nnls(np.where(abs(columns) < 1e-12, 0, columns), target.ravel())
    weights = np.asarray(qjax.solve_weights(kernel, params, x, y, centered=centered), float)
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
    ours, theirs = (
        oracle.alignment(np.tensordot(w, grams, 1), y, centered) for w in (weights, best)
    )
    assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize(("n_terms", "rank"), [(300, 400), (300, 40), (50, 3), (1, 1)])
def test_the_working_set_reaches_the_objective_of_nnls(n_terms, rank, capfd):
    random = np.random.default_rng(rank)
    columns = random.uniform(size=(rank, n_terms)) ** 4 * random.lognormal(0, 3, n_terms)
    target = random.uniform(size=rank)
    problem = Overlaps(columns.T @ target, columns.T @ columns)
    weights = best_weights(ProjectedKernel(Circuit(n_terms)), problem)
    assert problem.alignment(weights) == pytest.approx(problem.alignment(nnls(columns, target)[0]))
    assert capfd.readouterr().out == ""


def test_a_tie_goes_to_the_smaller_cone():
    gates = [Gate("ry", 0, column(0)), Gate("ry", 1, column(0)), Gate("cx", (2, 0))]
    x = np.linspace(-1, 1, 10)[:, None]
    weights = qjax.solve_weights(ProjectedKernel(Circuit(3, gates)), {}, x, x[:, 0])
    np.testing.assert_array_equal(weights, [0, 1, 0])


def test_no_term_aligns_and_no_gate_trains():
    kernel = ProjectedKernel(Circuit(2, [Gate("rz", 0, column(0))]))
    fit = qjax.train(kernel, X[:, :1], Y, key=KEY, steps=2)
    np.testing.assert_array_equal(fit.weights, [0.5, 0.5])
    assert fit.alignment == 0


@pytest.mark.parametrize(
    ("kind", "published", "chosen"),
    [(ProjectedKernel, 0.605, [0, 1, 2, 7]), (FisherKernel, 0.987, [0, 1])],
)
def test_parity_with_the_papers_settings(kind, published, chosen):
    kernel, (x, y) = kind(brickwork(8, 3)), qjax.datasets.parity(KEY, 160)
    start = kernel.init(KEY, scale=np.pi / 2)
    options = {"centered": False, "train_scales": False, "max_rounds": 2}
    fit = qjax.train(kernel, x[:80], y[:80], key=KEY, start=start, **options)
    gram = qjax.gram(kernel, fit.params, x[80:], weights=fit.weights)
    assert oracle.alignment(gram, y[80:], centered=False) >= published
    assert np.flatnonzero(qjax.cone_importance(kernel, fit.weights) > 0.1).tolist() == chosen
    np.testing.assert_array_equal(fit.params["scales"], start["scales"])


def test_the_history_ends_at_the_true_alignment_and_a_fit_can_go_on():
    first = qjax.train(KERNEL, X, Y, key=KEY, steps=7, max_rounds=2)
    gram = np.tensordot(first.weights, oracle.term_grams(KERNEL, first.params, X), 1)
    assert first.round_ends == (7, 15) and not first.converged
    assert (
        first.history[-1] == first.alignment == pytest.approx(oracle.alignment(gram, Y), abs=1e-5)
    )
    second = qjax.train(KERNEL, X, Y, key=KEY, start=first)
    assert second.history[0] == pytest.approx(first.alignment, abs=1e-5)
    assert second.converged and second.alignment > 0.99


def test_a_users_loss_and_optimiser_are_traced_once():
    chex.clear_trace_counter()

    @chex.assert_max_traces(n=2)  # the loop, and the value after the weight step
    def loss(kernel, params, x, y, weights):
        return jnp.mean(
            (qjax.gram(kernel, params, x, weights=weights) - (jnp.outer(y, y) > 0)) ** 2
        )

    options = {"loss": loss, "optimizer": optax.sgd(1.0, momentum=0.9), "steps": 120}
    fit = qjax.train(KERNEL, X, Y, key=KEY, max_rounds=3, **options)
    gram = np.tensordot(fit.weights, oracle.term_grams(KERNEL, fit.params, X), 1)
    assert fit.history[-1] == pytest.approx(np.mean((gram - (np.outer(Y, Y) > 0)) ** 2), abs=1e-5)
    assert fit.history[-1] < fit.history[0] / 2


def test_a_users_kernel_with_a_line_search():
    x = np.random.default_rng(0).uniform(-2, 2, (80, 4))
    fit = qjax.train(Waves(), x, np.sin(1.5 * x[:, 2]), key=KEY, optimizer=optax.lbfgs(), steps=10)
    assert fit.shares.argmax() == 2 and fit.alignment > 0.7


def test_a_kernel_in_use_cannot_change():
    kernel = Waves()
    qjax.features(kernel, kernel.init(KEY), X)
    with pytest.raises(AttributeError, match="Make a new one"):
        kernel.term_sizes = (4, 4)


def test_a_feature_map_of_the_wrong_size():
    @dataclass(frozen=True, eq=False)
    class Short(Waves):
        term_sizes = (2, 2)

    with pytest.raises(ValueError, match=r"shape \(rows, 4\)"):
        qjax.gram(Short(), np.ones(4), X)


def test_a_sweep_equals_separate_runs():
    keys, options = jax.random.split(KEY, 3), {"steps": 20, "max_rounds": 2}
    for key, fit in zip(keys, qjax.sweep(KERNEL, X, Y, keys=keys, **options), strict=True):
        alone = qjax.train(KERNEL, X, Y, key=key, **options)
        np.testing.assert_allclose(fit.history, alone.history, atol=1e-3)


def test_skipping_terms_without_weight_changes_nothing(monkeypatch):
    options = {"key": KEY, "steps": 20, "max_rounds": 2}
    full = qjax.train(KERNEL, X, Y, **options)
    assert np.count_nonzero(full.weights) < KERNEL.n_terms
    monkeypatch.setattr("qjax.selection.training._train._SECONDS_WORTH_A_COMPILE", 0)
    np.testing.assert_allclose(qjax.train(KERNEL, X, Y, **options).history, full.history, atol=1e-4)


def test_mini_batches_report_the_exact_alignment():
    order = np.argsort(Y)  # sorted labels must not bias a batch
    fit = qjax.train(KERNEL, X[order], Y[order], key=KEY, batch_size=16, max_rounds=2)
    gram = np.tensordot(fit.weights, oracle.term_grams(KERNEL, fit.params, X), 1)
    assert 0.95 < fit.alignment == pytest.approx(oracle.alignment(gram, Y), abs=1e-5)


def test_an_undefined_angle_is_an_error():
    kernel = ProjectedKernel(
        Circuit(1, [Gate("ry", 0, column(0).apply("arccos") + qjax.parameter(0))])
    )
    with pytest.raises(ValueError, match=r"row 0 .* gate 0 .* not a finite number"):
        qjax.train(kernel, 2 * X[:, :1], Y, key=KEY, steps=2)


def test_accumulating_equal_gradients_is_one_step():
    key, kernel = jax.random.key(0), qjax.ProjectedKernel(qjax.brickwork(2, 1))
    x, y = qjax.datasets.parity(key, 20, n_features=2)
    plain, accumulated = (
        qjax.train(kernel, x, y, key=key, optimizer=optimizer, steps=steps, max_rounds=1)
        for optimizer, steps in ((optax.sgd(0.1), 1), (optax.MultiSteps(optax.sgd(0.1), 2), 2))
    )
    np.testing.assert_allclose(accumulated.params["angles"], plain.params["angles"], atol=1e-6)
