"""The classical tests behind `screen` and the selector: their tails, search and power."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import make_friedman1

import qjax
from benchmarks import selection_tasks as tasks
from benchmarks.bench_selection import screened
from qjax._learning import Units, find_units, normal_scores
from qjax.selection.relevance import Waves, _products, cutoff, examine, seat
from qjax.selection.relevance._evidence import column_deviances, log_tail, product_deviances


def p_value(deviances_of, feature, target, units=None):
    units = units or Units.single(len(target))
    return np.exp(log_tail(deviances_of(feature[None], target[:, None], units), 1))[0]


@pytest.mark.parametrize("deviances_of", [column_deviances, product_deviances])
@pytest.mark.parametrize(
    "table", [[[26, 4], [4, 26]], [[985, 5], [7, 3]], [[880, 10], [100, 10]], [[998, 1], [0, 1]]]
)
def test_few_or_rare_values_are_no_surer_than_fishers_exact_test(deviances_of, table):
    feature, target = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], np.ravel(table), axis=1)
    exact = stats.fisher_exact(table, alternative="greater").pvalue
    # The exact test counts all of the observed table's own chance, which is most of a thin tail.
    assert p_value(deviances_of, feature, target) > exact / 10
    assert stats.pearsonr(feature, target).pvalue < exact / 50  # as a plain test would be


def test_normal_columns_get_about_pearsons_p_value():
    feature, errors = np.random.default_rng(0).normal(size=(2, 2000))
    target = 0.08 * feature + errors
    expected = stats.pearsonr(feature, target).pvalue
    assert p_value(column_deviances, feature, target) == pytest.approx(expected, rel=0.1)


def test_copies_of_the_rows_add_no_evidence():
    feature, errors = np.random.default_rng(0).normal(size=(2, 500))
    target, rows = 0.15 * feature + errors, np.arange(2500) % 500
    once = p_value(column_deviances, feature, target)
    copied = p_value(column_deviances, feature[rows], target[rows], Units(rows, "copies"))
    assert np.log(copied) == pytest.approx(np.log(once), rel=0.05)


@pytest.mark.parametrize("size", [2, 3, 4])
def test_the_search_by_matrix_products_equals_a_loop(size, monkeypatch):
    monkeypatch.setattr(_products, "_FACTORS_AT_ONCE", 5)
    random = np.random.default_rng(size)
    x, targets = random.normal(size=(50, 6)), random.normal(size=(50, 2))
    x[:, 2] = x[:, 2] > 0
    waves, columns, _ = Waves.of(normal_scores(x))
    expected = {}
    for product in combinations(range(len(waves)), size):
        if len(set(columns[list(product)])) == size:
            terms = waves[list(product)].prod(axis=0, dtype=float)[:, None] * targets
            expected[product] = np.sum(terms.sum(axis=0) ** 2 / np.sum(terms**2, axis=0))
    products, scores = _products._scan(waves, columns, targets, size, 0.0)
    assert dict(zip(map(tuple, products), scores, strict=True)) == pytest.approx(expected, abs=1e-3)
    assert _products._count_products(columns, size) == len(expected)


@pytest.mark.parametrize("name", [name for name in tasks.NOISE if "2,000" not in name])
def test_p_values_of_noise_are_not_too_small(name):
    """Ten tables have 200 columns, of which at most one in twenty should pass 0.05."""
    passed = 0
    for seed in range(10):
        x, y, _, groups = tasks.NOISE[name](seed)
        units = find_units(x, y, bool(seed % 2), groups)
        passed += np.sum(examine(normal_scores(x), y[:, None], units, 0.01).log_p < np.log(0.05))
    assert passed <= stats.binom.isf(0.01, 200, 0.05)


@pytest.mark.parametrize(
    "name",
    [
        *("skewed target", "t(1.5) errors", "sorted by a true column", "11-bit multiplexer"),
        *("sin(4x)", "XOR of three genotypes", "XOR of four genotypes", "Friedman #1 in 30"),
    ],
)
def test_screening_alone_finds_the_true_columns(name):
    if (task := tasks.SIGNAL[name](1)) is None:
        pytest.skip("the public tables in ../shared/data are absent")
    assert screened(task.x, task.y, task.groups) == task.truth


def test_a_random_walk_is_found_by_its_changes():
    steps = np.random.default_rng(0).normal(size=(1000, 11))
    walks = steps.cumsum(axis=0)
    assert screened(walks[:, :10], walks[:, 3] + walks[:, 10], None) == {3}


def test_a_quadruple_is_seated_in_one_cone():
    x = np.random.default_rng(0).normal(size=(1500, 13))
    y = np.sign(x[:, [0, 5, 8, 12]].prod(axis=1)) + np.sign(x[:, [1, 4, 9]].prod(axis=1))
    found = qjax.screen(x, y, largest=4)
    assert {interaction.columns for interaction in found.interactions} == {(0, 5, 8, 12), (1, 4, 9)}
    cones = qjax.ProjectedKernel(qjax.brickwork(13, 2)).cones
    for columns in ({0, 5, 8, 12}, {1, 4, 9}):
        assert any(columns <= set(found.order[list(cone.columns)]) for cone in cones)


def test_two_pairs_that_share_a_column_sit_on_either_side_of_it():
    assert seat([(1, 3), (1, 4)], np.zeros(5))[:3].tolist() == [3, 1, 4]


def test_a_few_clear_columns_of_a_wide_table_keep_the_strict_cutoff():
    random = np.random.default_rng(0)
    x, units = random.normal(size=(100, 120)), Units.single(100)
    findings = examine(normal_scores(x), x[:, :2].sum(axis=1, keepdims=True), units, 0.01)
    p_values = np.exp(np.minimum(findings.log_p, 0))
    assert cutoff(p_values, findings, units, 0.01, random) == 0.01 / 120
    assert np.flatnonzero(p_values < 0.01 / 120).tolist() == [0, 1]


@pytest.mark.parametrize("seed", [0, 2, 6])
def test_a_pair_whose_effect_spreads_over_its_waves_is_found(seed):
    """Friedman's first function adds sin(π x0 x1) to the effects of three single columns."""
    x, y = make_friedman1(210, noise=1, random_state=seed)
    assert [found.columns for found in qjax.screen(x, y).interactions] == [(0, 1)]
