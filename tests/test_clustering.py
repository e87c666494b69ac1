import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from qjax import clustering, qaoa
from qjax.clustering import Coreset, Solver

ORDERS = [0, 1, 2, "exact"]
KEY = jax.random.key(0)


def random_coreset(size, seed=0, imbalance=1.5):
    rng = np.random.default_rng(seed)
    return Coreset(rng.normal(1, size=(size, 3)), rng.lognormal(0, imbalance, size))


def all_bits(size):
    return np.array(list(itertools.product([0, 1], repeat=size)))


def cost(coreset, bits):
    """The weighted 2-means cost, straight from its definition."""
    total = 0.0
    for side in np.unique(bits):
        points, weights = (a[np.equal(bits, side)] for a in (coreset.points, coreset.weights))
        total += weights @ np.sum((points - weights @ points / weights.sum()) ** 2, axis=1)
    return total


def least_cost(coreset):
    return min(cost(coreset, [0, *bits]) for bits in all_bits(len(coreset) - 1))


def textbook_energies(coreset, order, origin):
    spins = 1 - 2 * all_bits(len(coreset))
    weighted = coreset.weights[:, None] * (coreset.points - origin)
    u, total, s = spins @ weighted, weighted.sum(0), spins @ coreset.weights / coreset.weights.sum()
    if order == "exact":
        u, s = u[1:-1], s[1:-1]
        return np.pad(np.sum((u - s[:, None] * total) ** 2, axis=1) / (1 - s**2), 1)
    norms = np.sum(u**2, axis=1)
    return sum([norms, -2 * s * (u @ total), s**2 * (norms + total @ total)][: order + 1])


@pytest.mark.parametrize("order", ORDERS)
def test_rectangle(order):
    coreset = Coreset([(0, 0), (0, 1), (4, 0), (4, 1)], np.ones(4))
    bits = clustering.best_partition(coreset, order)
    assert_array_equal(bits, [0, 0, 1, 1])
    assert_allclose(clustering.energies(coreset, bits, order), 64)
    assert_allclose(clustering.assign(coreset.points, coreset.centers(bits))[1], 1)


def test_unequal_weights_mislead_order_zero_but_not_dinkelbach():
    coreset = Coreset([-5, 1, 21], [5, 4, 1])
    for order, bits, energy, total in [(0, [0, 1, 1], 2500, 320), ("exact", [0, 0, 1], 4900, 80)]:
        assert_array_equal(clustering.best_partition(coreset, order), bits)
        assert_allclose(clustering.energies(coreset, bits, order), energy)
        assert_allclose(cost(coreset, bits), total)
    bits, thresholds = clustering.dinkelbach(coreset, qaoa.brute_force)
    assert_array_equal(bits, [0, 0, 1])
    assert_allclose(thresholds, [0, 2500, 4900])


def test_uncentred_values():
    coreset = Coreset([0, 1, 4], [1, 2, 1])
    values = [clustering.energies(coreset, [0, 0, 1], order, origin=0) for order in ORDERS]
    assert_allclose(values, [4, 16, 26, 100 / 3])
    centers = coreset.centers([0, 0, 1])
    assert_allclose(clustering.assign(coreset.points, centers, weights=coreset.weights)[1], 2 / 3)


def test_the_authors_yeast_coreset(shared_data):
    x = np.loadtxt(shared_data / "yeast.data", usecols=range(1, 9))
    coreset = Coreset(x[[593, 239, 1219, 101, 263]], [133.64, 363.01, 165.79, 579.43, 481.78])
    bits = clustering.best_partition(coreset, 0, origin=x.mean(axis=0))
    assert_array_equal(bits, [0, 1, 0, 1, 0])
    assert_array_equal(clustering.best_partition(coreset), bits)
    assert_allclose(clustering.assign(x, coreset.centers(bits))[1], 109.470, atol=1e-3)


@pytest.mark.parametrize("order", ORDERS)
def test_every_form_of_a_hamiltonian_equals_the_formula(order):
    coreset, origin, bits = random_coreset(6), np.array([0.5, 1.5, 1]), all_bits(6)
    expected = textbook_energies(coreset, order, origin)
    assert_allclose(clustering.diagonal(coreset, order, origin=origin), expected, atol=1e-9)
    problem = clustering.hamiltonian(coreset, order, origin=origin)
    assert_allclose(problem.energies(bits), expected, atol=1e-9)
    best = clustering.best_partition(coreset, order, origin=origin)
    assert_allclose(problem.energies(best), expected[1:-1].max())
    if order != "exact":
        terms = clustering.pauli_terms(coreset, order, origin=origin)
        summed = sum(c * np.prod(1 - 2 * bits[:, list(q)], axis=1) for q, c in terms.items())
        assert_allclose(summed, expected, atol=1e-9)
        assert max(map(len, terms)) == (4 if order == 2 else 2)


def test_search_over_many_tiles_cuts_a_line_at_its_best_gap():
    rng = np.random.default_rng(0)
    coreset = Coreset(rng.normal(size=22), rng.uniform(0.5, 2, 22))
    best = min(cost(coreset, coreset.points[:, 0] > edge) for edge in coreset.points[:, 0])
    assert_allclose(cost(coreset, clustering.best_partition(coreset)), best)


@pytest.mark.parametrize("stretch", [1 + 1e-10, 1 - 1e-10])
def test_search_tells_apart_cuts_that_float32_cannot(stretch):
    coreset = Coreset([(0, 0), (0, 1), (stretch, 0), (stretch, 1)], np.ones(4))
    best = [0, 0, 1, 1] if stretch > 1 else [0, 1, 0, 1]
    assert_array_equal(clustering.best_partition(coreset), best)


def test_search_keeps_a_point_of_tiny_weight():
    coreset = Coreset([1e7, 0, 1, 1.5], [1e-6, 1e6, 1e6, 1e6])
    assert_array_equal(clustering.best_partition(coreset), [0, 1, 1, 1])


@pytest.mark.parametrize("size", [5, 8])
def test_dinkelbach_equals_enumeration(size):
    for seed in range(30):
        coreset = random_coreset(size, seed)
        bits, _ = clustering.dinkelbach(coreset, qaoa.brute_force)
        assert_allclose(cost(coreset, bits), least_cost(coreset))


@pytest.mark.parametrize("objective", ["dinkelbach", *ORDERS])
def test_qaoa_finds_the_optimum_more_often_than_chance(objective):
    coreset = random_coreset(10, imbalance=0.3)
    split = clustering.split_coreset(coreset, Solver(objective=objective), key=KEY)
    assert_allclose(cost(coreset, split.bits), least_cost(coreset))
    shots = split.rounds[-1].shots
    observed = np.mean((shots ^ shots[:, :1] == split.bits).all(axis=1))
    assert split.hit_rate == observed
    assert_allclose(split.probability, observed, atol=0.05)
    assert split.probability > 5 * split.uniform_probability == 5 / 512


@pytest.mark.parametrize(
    ("shots", "error", "message"),
    [
        (np.zeros((4, 10)), RuntimeError, "No shot cut"),
        (np.zeros((4, 9)), ValueError, "must return shape"),
        (-np.ones((4, 10)), ValueError, "only 0 and 1"),
    ],
)
def test_useless_shots_are_reported(shots, error, message):
    with pytest.raises(error, match=message):
        clustering.split_coreset(random_coreset(10), Solver(shots=4), sampler=lambda *_: shots)


@pytest.mark.parametrize("method", ["sensitivity", "uniform"])
def test_samples_estimate_weighted_costs_across_chunks(method):
    rng = np.random.default_rng(0)
    x = np.sort(rng.exponential(size=(40_000, 2)), axis=0)
    weights = np.linspace(0, 2, len(x))
    coreset = clustering.build_coreset(x, 20_000, key=KEY, weights=weights, method=method)
    assert_allclose(coreset.weights.sum(), weights.sum(), rtol=0.03)
    estimate = coreset.weights @ np.sum(coreset.points**2, axis=1)
    assert_allclose(estimate, weights @ np.sum(x**2, axis=1), rtol=0.05)


def test_sensitivity_sampling_finds_rare_rows():
    x = np.random.default_rng(0).normal(size=(20_000, 2))
    x[7000:7003] += 1000
    found = {
        method: (clustering.build_coreset(x, 40, key=KEY, method=method).points > 500).any()
        for method in ["sensitivity", "uniform"]
    }
    assert found == {"sensitivity": True, "uniform": False}


def test_microclusters_keep_the_weight_and_mean_of_small_data():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(300, 3)), rng.uniform(size=300)
    coreset = clustering.build_coreset(x, 7, key=KEY, weights=weights)
    assert len(coreset) == 7
    assert_allclose(coreset.weights.sum(), weights.sum())
    assert_allclose(coreset.mean, weights @ x / weights.sum())
