"""Targets, scaling, units and folds."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import qjax
from qjax._learning import (
    Scaler,
    Units,
    columns_as_given,
    find_units,
    fit_svms,
    holds_classes,
    make_folds,
    mean_and_error,
    normal_scores,
    tame_range,
)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def series(random, *shape):
    return signal.lfilter([1], [1, -0.9], random.normal(size=shape), axis=0)


@pytest.mark.parametrize(
    ("values", "name", "expected"),
    [
        (["a", "b", "c"], None, True),
        ([0.5, 7.5], None, True),
        ([1, 2, 3], None, True),
        (range(3, 9), "quality", False),
        (range(3, 9), "wineClass", True),
        (range(20), None, False),
        (range(20), "label", True),
        ([0, 0.5, 1], "class", False),
        (np.array([0.1, 0.2, 0.3], object), None, False),
    ],
)
def test_classes_or_numbers(values, name, expected):
    y = np.tile(values, 10)
    assert holds_classes(y, name=name) == holds_classes(pd.Series(y, name=name)) == expected


def test_normal_scores_follow_their_definition(random):
    x = np.column_stack([random.lognormal(size=900), random.integers(3, size=900)])
    expected = stats.zscore(stats.norm.ppf(stats.rankdata(x, axis=0) / 901)).clip(-3, 3)
    np.testing.assert_allclose(normal_scores(x), expected, atol=1e-12)
    np.testing.assert_allclose(Scaler.learn(x, ranks=True)(x), expected, atol=0.05)
    assert not normal_scores(np.ones(5)).any()


def test_wild_cells_stay_out_of_the_scale_and_long_tails_stay_in(random):
    x = random.normal(size=(400, 1))
    expected = stats.zscore(x[3:]).clip(-3, 3)
    x[:3] = 9999
    np.testing.assert_allclose(Scaler.learn(x)(x[3:]), expected, atol=1e-6)
    for values in (random.lognormal(size=400), np.eye(400)[0], np.maximum(x[3:, 0] - 1.5, 0)):
        assert tame_range(values) == (values.min(), values.max())


@pytest.mark.parametrize("options", [{}, {"ranks": True}, {"as_given": True}])
def test_a_constant_column_stays_constant(options):
    scaler = Scaler.learn(np.array([[0.3, 1], [0.1 + 0.2, 2], [0.3, 4]]), **options)
    assert np.ptp(scaler(np.array([[0.3, 1], [5, 1]])), axis=0).tolist() == [0, 0]


def test_only_columns_with_a_trained_scale_are_rescaled():
    x = [qjax.column(index) for index in range(3)]
    angles = [qjax.scale(0) * x[0] + qjax.parameter(0), x[1], qjax.scale(1) * x[2].apply("arccos")]
    kernel = qjax.ProjectedKernel(qjax.Circuit(1, [qjax.Gate("ry", 0, a) for a in angles]))
    assert columns_as_given(kernel, 3).tolist() == [False, True, True]


def test_copies_are_units_but_chance_repeats_are_not(random):
    x, y = random.normal(size=(100, 5)), random.normal(size=100)
    for source in (np.repeat(np.arange(100), 3), random.integers(100, size=300)):
        units = find_units(x[source], y[source], False)
        assert units.kind == "copies"
        assert units.labels.tolist() == pd.factorize(source)[0].tolist()
    one_hot = np.hstack([np.eye(6)[random.integers(6, size=100)] for _ in range(3)])
    for table in (random.integers(3, size=(100, 5)), one_hot):
        assert find_units(table, y, False).kind == "rows"


@pytest.mark.parametrize("classes", [False, True])
def test_a_series_goes_in_blocks_despite_a_timestamp_and_a_copy(classes, random):
    x, y = series(random, 1000, 5), series(random, 1000)
    x[:, 0] = np.arange(1000)
    x[700] = x[3]
    units = find_units(x, y > 0 if classes else y, classes)
    # The product of two such series remembers (1 + 0.81) / (1 - 0.81) = 9.5 rows.
    assert units.kind == "blocks" and 15 <= units.count <= 50
    assert units.labels[700] == units.labels[3]
    assert (np.diff(np.delete(units.labels, 700)) >= 0).all()


def test_a_sorted_table_is_no_series(random):
    for _ in range(20):
        x = random.normal(size=(500, 20))
        x[:, 1] = x[:, 0] + 0.1 * x[:, 1]
        level = random.integers(4, size=500)
        x[:, -4:] = np.eye(4)[level]
        y = np.sin(3 * x[:, 0]) + x[:, 0] + level + 0.1 * random.normal(size=500)
        for key in (y, -y, x[:, 0], x[:, 5], level):
            order = np.argsort(key)
            assert find_units(x[order], y[order], False).kind == "rows"


@pytest.mark.parametrize("load", [load_wine, load_digits])
def test_tables_in_order_of_class_have_single_rows(load):
    assert find_units(*load(return_X_y=True), True).kind == "rows"


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1, 2], "each of 3 rows"), (["a", None, "b"], "row 1"), ([7, 7, 7], "one group")],
)
def test_bad_groups(groups, message):
    with pytest.raises(ValueError, match=message):
        find_units(np.eye(3), np.arange(3), False, groups)


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_units_whole_and_train_on_every_class(seed):
    random = np.random.default_rng(seed)
    strata = pd.factorize(random.geometric(0.5, size=200))[0]
    units = Units(pd.factorize(random.integers(12 + 40 * seed, size=200))[0], "groups")
    folds = make_folds(strata, units, 5, random, most_rows=120)
    for rows, held_out in folds:
        assert len(rows) + len(held_out) == 120
        assert not set(units.labels[rows]) & set(units.labels[held_out])
        assert set(strata[rows[:30]]) == set(strata)
    held_out = np.concatenate([part for _, part in folds])
    assert len(set(held_out)) == len(held_out) > 60


def test_folds_are_stratified_and_refuse_classes_that_are_groups(random):
    strata = np.repeat([0, 1], [80, 20])
    for _, held_out in make_folds(strata, Units.single(100), 5, random):
        assert np.bincount(strata[held_out]).tolist() == [16, 4]
    with pytest.raises(ValueError, match="None of the 2 groups"):
        make_folds(strata, Units(strata, "groups"), 5, random)


def test_copies_do_not_shrink_a_standard_error(random):
    values = random.normal(size=30)
    units = Units(np.tile(np.arange(30), 4), "copies")
    assert mean_and_error(np.tile(values, 4), units) == pytest.approx(
        (values.mean(), stats.sem(values))
    )


def test_a_reused_svm_is_the_one_that_a_fit_gives():
    x, y = load_breast_cancer(return_X_y=True)
    gram, strengths = rbf_kernel(stats.zscore(x[:100]), gamma=0.1), (0.1, 100, 1000)
    machines = fit_svms(gram, y[:100], strengths, True)
    assert machines[2] is machines[1] is not machines[0]
    for machine, strength in zip(machines, strengths, strict=True):
        fresh = SVC(kernel="precomputed", C=strength).fit(gram, y[:100])
        np.testing.assert_allclose(
            machine.decision_function(gram), fresh.decision_function(gram), atol=2e-3
        )
