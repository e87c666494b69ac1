import tracemalloc

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import BisectingKMeans, KMeans
from sklearn.datasets import load_digits, load_wine, make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

from qjax import CoresetKMeans, qaoa
from qjax.datasets import rare_clusters

BLOBS = make_blobs(3000, 4, centers=6, cluster_std=2.5, random_state=0)[0]
METHODS = ["microclusters", "sensitivity", "uniform"]


@parametrize_with_checks([CoresetKMeans(coreset_size=4, depth=1, random_state=0)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def median_cost(estimator, x, **options):
    return np.median([estimator(random_state=s, **options).fit(x).inertia_ for s in range(3)])


def assert_near_kmeans(x):
    assert (
        median_cost(CoresetKMeans, x, refine=False)
        < 1.01 * KMeans(2, n_init=10, random_state=0).fit(x).inertia_
    )


def test_unrefined_cost_is_near_kmeans_on_public_tables(shared_data):
    assert_near_kmeans(np.loadtxt(shared_data / "yeast.data", usecols=range(1, 9)))
    assert_near_kmeans(pd.read_csv(shared_data / "HTRU_2.csv").to_numpy()[:, :8])


def test_unrefined_cost_is_near_kmeans_with_rare_clusters():
    assert_near_kmeans(rare_clusters(jax.random.key(0), n_rows=4000, n_features=32))


def test_unrefined_cost_is_near_bisecting_kmeans():
    ours = median_cost(CoresetKMeans, BLOBS, n_clusters=5, refine=False)
    assert ours < 1.03 * median_cost(BisectingKMeans, BLOBS, n_clusters=5)


@pytest.mark.parametrize(("load", "n_clusters"), [(load_wine, 3), (load_digits, 10)])
def test_refined_cost_matches_kmeans(load, n_clusters):
    x = load().data
    reference = KMeans(n_clusters, n_init=10, random_state=0).fit(x).inertia_
    assert CoresetKMeans(n_clusters, random_state=0).fit(x).inertia_ < 1.001 * reference


def test_refinement_beats_kmeans_with_many_clusters(shared_data):
    x = np.loadtxt(shared_data / "a3.data.gz")
    reference = KMeans(50, n_init=10, random_state=0).fit(x).inertia_
    model = CoresetKMeans(50, random_state=0).fit(x)
    assert model.inertia_ < 0.97 * reference < model.unrefined_inertia_


def test_the_tree_and_the_unrefined_cost_are_those_of_the_cuts_alone():
    model = CoresetKMeans(6, random_state=0).fit(BLOBS)
    cuts = CoresetKMeans(6, refine=False, random_state=0).fit(BLOBS)
    assert model.inertia_ < model.unrefined_inertia_
    assert_allclose(model.unrefined_inertia_, cuts.inertia_)
    tree, members = model.tree_, [BLOBS]
    assert_allclose(tree.centers[tree.leaves], cuts.cluster_centers_)
    for parent, split in zip(tree.parents, model.splits_, strict=True):
        sides = np.linalg.norm(members[parent][:, None] - split.centers, axis=2).argmin(axis=1)
        members += [members[parent][sides == side] for side in range(2)]
    assert_allclose(tree.weights, [len(rows) for rows in members])
    costs = [np.sum((rows - c) ** 2) for rows, c in zip(members, tree.centers, strict=True)]
    assert_allclose(tree.costs, costs)


def test_a_sample_of_many_rows_keeps_a_rare_cluster_and_ends_on_all_rows():
    x = np.random.default_rng(0).normal(size=(60_000, 2))
    x[:30_000, 0] += 10
    x[-3:] += 1000
    model = CoresetKMeans(3, random_state=0).fit(x)
    groups = np.split(x, [30_000, 59_997])
    assert_allclose(model.inertia_, sum(len(g) * g.var(axis=0).sum() for g in groups))


def test_small_clusters_share_programs_and_repeats_change_nothing(caplog):
    x = np.random.default_rng(0).normal(size=(50, 3))
    jax.clear_caches()
    with jax.log_compiles():
        model = CoresetKMeans(15, random_state=0).fit(x)
        repeated = CoresetKMeans(15, random_state=0).fit(np.repeat(x, 100, axis=0))
    assert 1 <= caplog.text.count("Finished XLA compilation") <= 2
    assert_array_equal(repeated.labels_, np.repeat(model.labels_, 100))
    assert_allclose(repeated.cluster_centers_, model.cluster_centers_, rtol=1e-12)
    assert_allclose(repeated.coreset_.weights.sum(), 5000)


def test_rows_that_differ_only_in_signs_or_order_are_not_merged():
    x = [[1, 1], [-1, -1], [1, -1], [-1, 1], [2, 1], [1, 2], [0.0, 0], [-0.0, 0]]
    assert CoresetKMeans(7, random_state=0).fit(x).inertia_ == 0
    with pytest.raises(ValueError, match="the data have 7"):
        CoresetKMeans(8).fit(x)


def test_one_huge_value_does_not_blur_the_other_clusters():
    x = np.c_[[-1e12, 0, 1, 10, 11, 20, 21]]
    assert CoresetKMeans(4, random_state=0).fit(x).inertia_ == 1.5


def test_refinement_uses_the_sampler_only_when_asked():
    def n_calls(n_sampled):
        calls, simulator = [], qaoa.simulated_sampler(jax.random.key(1))

        def sampler(*request):
            calls.append(request)
            return simulator(*request)

        model = CoresetKMeans(4, objective=0, sampler=sampler, sampled_refinement_cuts=n_sampled)
        assert model.fit(BLOBS).n_refinement_cuts_ > 2
        assert len(calls) == model.max_sampler_calls()
        return len(calls)

    assert (n_calls(0), n_calls(2)) == (3, 5)


def test_without_refinement_centres_come_from_the_partition():
    model = CoresetKMeans(refine=False, random_state=0).fit(BLOBS)
    stepped = CoresetKMeans(refine=False, random_state=0, lloyd_steps=1).fit(BLOBS)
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
        ({"sampled_refinement_cuts": 1}, BLOBS, None, "a sampler or a backend"),
        ({"refine": "no"}, BLOBS, None, "`refine` must be"),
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
