"""What a newcomer passes by mistake gets a message that says what to pass."""

import inspect

import jax
import numpy as np
import pandas as pd
import pytest

import qjax

KEY = jax.random.key(0)
CIRCUIT = qjax.brickwork(2, 1)
KERNEL, PARAMS = qjax.ProjectedKernel(CIRCUIT), CIRCUIT.init(KEY)
X, Y = np.arange(8.0).reshape(4, 2), np.array([1, -1, 1, -1])
ISING = qjax.qaoa.Ising([[0, 1], [0, 0]])

MISTAKES = {
    r"`kernel` must be a Kernel, such as `qjax.ProjectedKernel": [
        lambda: qjax.features(CIRCUIT, PARAMS, X),
        lambda: qjax.gram(CIRCUIT, PARAMS, X),
        lambda: qjax.alignment(CIRCUIT, PARAMS, X, Y),
        lambda: qjax.term_alignments(CIRCUIT, PARAMS, X, Y),
        lambda: qjax.solve_weights(CIRCUIT, PARAMS, X, Y),
        lambda: qjax.cone_importance(CIRCUIT, [1, 0]),
        lambda: qjax.train(qjax.ProjectedKernel, X, Y, key=KEY),
    ],
    r"`circuit` must be a Circuit, such as `kernel.circuit`; got ProjectedKernel": [
        lambda: qjax.statevector(KERNEL, PARAMS, X),
        lambda: qjax.reduced_states(KERNEL, PARAMS, X, 0),
        lambda: qjax.expectation(KERNEL, PARAMS, X, "Z0"),
        lambda: qjax.light_cone(KERNEL, 0),
        lambda: qjax.plots.circuit(KERNEL),
    ],
    r"`key` must be a JAX key, such as `jax.random.key\(0\)`; got 7": [
        lambda: KERNEL.init(7),
        lambda: qjax.train(KERNEL, X, Y, key=7, start=PARAMS),
        lambda: qjax.reorder(KERNEL, X, Y, key=7),
        lambda: qjax.sample_bloch_vectors(KERNEL, PARAMS, X, key=7),
        lambda: qjax.datasets.parity(7),
        lambda: qjax.clustering.bisect(X, 2, key=7),
        lambda: qjax.qaoa.sample(ISING, [1], [1], 10, key=7),
    ],
    r"jax.random.split": [lambda: qjax.sweep(KERNEL, X, Y, keys=KEY)],
    r"optax.adam": [lambda: qjax.train(KERNEL, X, Y, key=KEY, optimizer="adam")],
    r"selector.fit_": [lambda: qjax.prune(qjax.LightConeSelector())],
    r"model.splits_": [lambda: qjax.plots.outcome_histogram(qjax.CoresetKMeans())],
    r"encode_labels": [lambda: qjax.screen(X, pd.Series(list("abab")))],
    r"all the original columns": [
        lambda: qjax.Fit(KERNEL, PARAMS, None, None, None, columns=(0, 2)).inputs(X)
    ],
}


@pytest.mark.parametrize("message", MISTAKES)
def test_the_message_says_what_to_pass(message):
    for call in MISTAKES[message]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_train_and_sweep_take_the_same_options():
    train, sweep = (
        [*map(str, inspect.signature(f).parameters.values())][5:] for f in (qjax.train, qjax.sweep)
    )
    assert train == sweep


def test_a_tilde_in_a_path_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    qjax.save(CIRCUIT, "~/circuit.qjax")
    assert qjax.load("~/circuit.qjax") == qjax.load(tmp_path / "circuit.qjax") == CIRCUIT
