import tracemalloc

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import BisectingKMeans, KMeans
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

from qjax import CoresetKMeans, qaoa
from qjax.datasets import rare_clusters

BLOBS = make_blobs(3000, 4, centers=6, cluster_std=2.5, random_state=0)[0]
METHODS = ["microclusters", "sensitivity", "uniform"]


@parametrize_with_checks([CoresetKMeans(coreset_size=4, random_state=0)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def median_cost(estimator, x, **options):
    return np.median([estimator(random_state=s, **options).fit(x).inertia_ for s in range(5)])


def assert_near_kmeans(x):
    assert (
        median_cost(CoresetKMeans, x) < 1.01 * KMeans(2, n_init=10, random_state=0).fit(x).inertia_
    )


def test_cost_is_near_kmeans_on_public_tables(shared_data):
    assert_near_kmeans(np.loadtxt(shared_data / "yeast.data", usecols=range(1, 9)))
    assert_near_kmeans(pd.read_csv(shared_data / "HTRU_2.csv").to_numpy()[:, :8])


def test_cost_is_near_kmeans_with_rare_clusters():
    assert_near_kmeans(rare_clusters(jax.random.key(0), n_rows=4000, n_features=32))


def test_cost_is_near_bisecting_kmeans():
    ours = median_cost(CoresetKMeans, BLOBS, n_clusters=5)
    assert ours < 1.03 * median_cost(BisectingKMeans, BLOBS, n_clusters=5)


def test_centres_come_from_the_partition_unless_lloyd_is_asked_for():
    model = CoresetKMeans(random_state=0).fit(BLOBS)
    stepped = CoresetKMeans(random_state=0, lloyd_steps=1).fit(BLOBS)
    for side in range(2):
        held = model.partition_ == side
        mean = np.average(model.coreset_.points[held], 0, model.coreset_.weights[held])
        assert_allclose(model.cluster_centers_[side], mean)
        assert_allclose(stepped.cluster_centers_[side], BLOBS[model.labels_ == side].mean(axis=0))
    distances = np.linalg.norm(BLOBS[:, None] - model.cluster_centers_, axis=2)
    assert_allclose(model.transform(BLOBS), distances)
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_allclose([model.inertia_, -model.score(BLOBS)], np.sum(distances.min(axis=1) ** 2))
    assert model.best_probability_ > model.uniform_probability_ == 2 / 2**10


@pytest.mark.parametrize(("shift", "scale"), [(1e5, 1), (0, 1e6), (0, 1e-6)])
def test_shift_and_scale_leave_the_partition_alone(shift, scale):
    model = CoresetKMeans(3, random_state=0)
    assert_array_equal(model.fit_predict(BLOBS * scale + shift), model.fit_predict(BLOBS))


def test_float32_far_from_the_origin():
    x = np.float32([[0], [1], [10], [11]]) + np.float32(1e5)
    assert CoresetKMeans(random_state=0).fit(x).inertia_ == 1


@pytest.mark.parametrize("method", METHODS)
def test_weights_steer_the_seeding(method):
    x, weights = np.c_[[1, 1, 5, 5, 100, 100]], [1e8] * 4 + [1e-8] * 2
    model = CoresetKMeans(coreset_method=method, random_state=0).fit(x, sample_weight=weights)
    assert_allclose(np.sort(model.cluster_centers_[:, 0]), [1, 5])


@pytest.mark.parametrize("method", METHODS)
def test_as_many_clusters_as_distinct_rows(method):
    x = np.repeat([[0.1], [3], [10]], [2000, 1, 1], axis=0)
    model = CoresetKMeans(3, solver="exact", coreset_method=method, random_state=0).fit(x)
    assert_allclose(np.sort(model.cluster_centers_[:, 0]), [0.1, 3, 10])


def test_one_seed_gives_one_bounded_sequence_of_sampler_calls():
    def calls_of_a_fit():
        calls, simulator = [], qaoa.simulated_sampler(jax.random.key(1))

        def sampler(problem, gammas, betas, shots):
            calls.append(np.r_[problem.couplings.ravel(), gammas, betas, shots])
            return simulator(problem, gammas, betas, shots)

        model = CoresetKMeans(4, max_rounds=2, sampler=sampler, random_state=0)
        assert model.max_sampler_calls() == 6
        assert sum(len(split.rounds) for split in model.fit(BLOBS).splits_) == len(calls) <= 6
        return calls

    assert_array_equal(calls_of_a_fit(), calls_of_a_fit())


def test_a_memory_map_is_read_in_chunks(tmp_path):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (100_000, 200))
    np.random.default_rng(0).random(dtype=np.float32, out=x)
    x[60_000:] += 1
    tracemalloc.start()
    model = CoresetKMeans(solver="exact", random_state=0).fit(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sorted(np.bincount(model.labels_)) == [40_000, 60_000]
    assert peak < x.nbytes / 3


def test_column_names_are_kept():
    table = pd.DataFrame(BLOBS, columns=list("abcd"))
    model = CoresetKMeans(solver="exact", random_state=0).fit(table)
    assert list(model.feature_names_in_) == list("abcd")
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[list("dcba")])


@pytest.mark.parametrize(
    ("options", "x", "weights", "message"),
    [
        ({"coreset_size": 60}, BLOBS, None, "too large to simulate"),
        ({"coreset_size": 60, "solver": "exact"}, BLOBS, None, "too large to search"),
        ({"coreset_size": 1}, BLOBS, None, "coreset_size"),
        ({"solver": "annealing"}, BLOBS, None, "`solver` must be one of"),
        ({"solver": "exact", "sampler": print}, BLOBS, None, "cannot use a `sampler`"),
        ({"n_clusters": 3}, [[0], [1], [1], [0]], None, "distinct rows"),
        ({}, [[0], [1]], [1, 0], "distinct rows of positive weight"),
        ({}, [[0], [1]], [1, -1], "negative"),
        ({}, [[0], [1]], [1, np.nan], "NaN"),
        ({}, [[0, 1], [np.nan, 2]], None, "NaN.*row 1, column 0"),
        ({}, [[0], [1e200]], None, "too large to square"),
    ],
)
def test_bad_input_is_named(options, x, weights, message):
    with pytest.raises(ValueError, match=message):
        CoresetKMeans(**options).fit(x, sample_weight=weights)
