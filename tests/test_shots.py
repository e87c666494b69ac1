"""Finite shots, against PennyLane's exact reduced states."""

from itertools import product

import jax
import numpy as np
import pytest

import qjax
from tests import oracle

KERNEL = qjax.ProjectedKernel(qjax.brickwork(3, 2), subsystems=[2, 0])
PARAMS, X = oracle.inputs(KERNEL.circuit, 6)
WEIGHTS = np.array([0.8, 0.2])


def test_sampled_grams_average_to_the_exact_one():
    def estimate(key):
        vectors = qjax.sample_bloch_vectors(KERNEL, PARAMS, X, key=key, shots=4)
        return qjax.bloch_gram(KERNEL, vectors, shots=4, weights=WEIGHTS)

    grams = jax.jit(jax.vmap(estimate))(jax.random.split(jax.random.key(0), 4000))
    exact = np.tensordot(WEIGHTS, oracle.term_grams(KERNEL, PARAMS, X), 1)
    # Left in, the bias on the diagonal would be at least (3 - 1) / (2 * 4).
    np.testing.assert_allclose(grams.mean(axis=0), exact, atol=0.02)
    assert grams.std(axis=0).min() > 0.05


def test_shots_see_a_noisy_kernels_noise():
    flip = qjax.Circuit(1, [qjax.Gate("rx", 0, qjax.column(0))])
    kernel = qjax.NoisyProjectedKernel(flip, damping=0.25, identity=False)
    vectors = qjax.sample_bloch_vectors(kernel, {}, [[np.pi]], key=jax.random.key(0), shots=10**5)
    np.testing.assert_allclose(vectors, [[[0, 0, 0.25 - 0.75]]], atol=0.015)
    np.testing.assert_allclose(qjax.bloch_gram(kernel, vectors, shots=10**5), 0.125, atol=0.01)


def test_the_diagonal_is_the_mean_over_pairs_of_different_shots():
    outcomes = np.random.default_rng(0).choice([-1.0, 1.0], (5, 6, 2, 3))
    pairs = [outcomes[i] * outcomes[j] for i, j in product(range(5), repeat=2) if i != j]
    expected = (1 + np.mean(pairs, axis=0).sum(axis=2) @ WEIGHTS) / 2
    gram = qjax.bloch_gram(KERNEL, outcomes.mean(axis=0), shots=5, weights=WEIGHTS)
    np.testing.assert_allclose(np.diag(gram), expected, atol=1e-6)


def test_repair_touches_only_a_training_gram():
    first, second = np.random.default_rng(1).uniform(-0.5, 0.5, (2, 6, 2, 3))
    values = np.linalg.eigvalsh(qjax.bloch_gram(KERNEL, first, shots=4))
    repaired = qjax.bloch_gram(KERNEL, first, shots=4, repair=True)
    assert values.min() < -0.1
    np.testing.assert_allclose(np.linalg.eigvalsh(repaired), values.clip(0), atol=1e-5)
    cross = qjax.bloch_gram(KERNEL, first, second, shots=4, repair=True)
    np.testing.assert_allclose(cross, 0.5 + first.reshape(6, 6) @ second.reshape(6, 6).T / 4, 1e-5)


@pytest.mark.parametrize(
    ("kernel", "shape", "shots", "message"),
    [
        (qjax.FisherKernel(KERNEL.circuit), (6, 2, 3), 4, "simulator-only"),
        (qjax.ProjectedKernel(KERNEL.circuit, [(0, 1)]), (6, 1, 3), 4, "one qubit"),
        (KERNEL, (6, 3, 3), 4, r"shape \(N, 2, 3\)"),
        (KERNEL, (6, 2, 3), 1, "at least 2"),
    ],
)
def test_bad_input(kernel, shape, shots, message):
    with pytest.raises(ValueError, match=message):
        qjax.bloch_gram(kernel, np.zeros(shape), shots=shots)
