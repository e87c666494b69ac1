"""The selector from end to end. Its tests and their tails are in test_screening.py."""

import jax
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.stats import norm, rankdata
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import qjax
from benchmarks import selection_tasks as tasks
from qjax import LightConeSelector
from qjax._learning import Units
from qjax.estimators import _selector
from qjax.selection._internal import assess
from qjax.selection.relevance import FoldKernel, kernel_log_p
from tests.test_training import Waves

KEY = jax.random.key(0)


def fitted(x, y, groups=None, **options):
    return LightConeSelector(random_state=0, **options).fit(x, y, groups)


def columns(mask):
    return set(np.flatnonzero(mask).tolist())


@pytest.mark.parametrize("kernel", ["projected", "fisher"])
def test_the_default_selector_finds_exactly_the_parity_pair(kernel):
    x, y = qjax.datasets.parity(KEY, 80)
    x[:, 5] = 3.0
    selector = fitted(pd.DataFrame(x, columns=[f"x{n}" for n in range(1, 9)]), y, kernel=kernel)
    assert list(selector.get_feature_names_out()) == ["x1", "x2"]
    assert selector.interactions_ == [(0, 1)]
    assert selector.feature_importances_[:2].sum() > 0.95
    assert selector.held_out_alignment_ > 0.7


def test_label_coding_changes_nothing_and_noise_selects_nothing():
    x, y = qjax.datasets.parity(KEY, 80, flipped=0.1)
    codings = [y, y > 0, (y < 0).astype(int), np.where(y > 0, "b", "a")]
    first, *others = (fitted(x, coding) for coding in codings)
    for other in others:
        np.testing.assert_array_equal(other.p_values_, first.p_values_)
    assert not fitted(x, np.random.default_rng(0).permutation(y)).get_support().any()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("each row twice", "copies"),
        ("100 patients, 10 visits each", "groups"),
        ("serial rows", "blocks"),
        ("columns correlated at 0.9", "rows"),
        ("one target of 999", "rows"),
        ("three cells of 9999", "rows"),
        ("sorted by the target", "rows"),
        ("signal in the variance", "rows"),
    ],
)
def test_the_kept_columns_are_the_true_ones(name, kind):
    x, y, truth, groups = tasks.SIGNAL[name](0)
    selector = fitted(x, y, groups)
    assert columns(selector.get_support()) == truth
    assert selector.unit_kind_ == kind
    np.testing.assert_array_equal(selector.relevant_, selector.p_values_ <= 0.01 / 20)


@pytest.mark.parametrize("name", ["repeated", "grouped", "serial"])
def test_dependent_rows_of_noise_select_nothing(name):
    x, y, _, groups = tasks.NOISE[name](0)
    assert not fitted(x, y, groups).relevant_.any()


def test_groups_reach_the_selector_through_a_pipeline():
    x, y, _, groups = tasks.NOISE["grouped"](0)
    assert fitted(x, y).relevant_.any()  # so the groups are needed
    y += x[:, 3]
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(LightConeSelector(random_state=0), Ridge()).fit(
            x, y, groups=groups
        )
    assert pipeline[0].n_units_ == 100 and columns(pipeline[0].relevant_) == {3}


def test_copies_are_all_relevant_and_the_count_decides_how_many_are_kept():
    x, y, truth, _ = tasks.noisy_copies(0)
    compact = fitted(x, y)
    assert columns(compact.relevant_) == truth and compact.interactions_ == []
    assert compact.get_support().sum() == 1 and compact.ranking_[compact.get_support()] == 1
    assert columns(fitted(x, y, n_features_to_select="all").get_support()) == truth
    twelve = columns(fitted(x, y, n_features_to_select=12).get_support())
    assert len(twelve) == 12 and twelve > truth


def test_a_correlated_column_that_sets_only_the_spread_is_kept():
    x, errors, _ = tasks.correlated(np.random.default_rng(0))
    selector = fitted(x, x[:, 2] + 0.5 * errors * np.exp(0.7 * x[:, 12]))
    kept = columns(selector.get_support())
    assert kept >= {2, 12} and len(kept) < selector.relevant_.sum() / 3


def test_a_wide_table_with_many_weak_columns(shared_data):
    x, y = tasks.matlab_table("colon")
    selector = fitted(x, y)
    assert selector.p_cutoff_ > 0.01 / 2000
    assert 5 <= selector.get_support().sum() < selector.relevant_.sum()


def test_held_out_rows_choose_neither_the_promising_columns_nor_the_angles(monkeypatch):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(80, 20)), np.arange(80) % 2
    monkeypatch.setattr(_selector, "make_folds", lambda *_: [(np.arange(64), np.arange(64, 80))])
    changed = x.copy()
    changed[64:] = random.permuted(x[64:], axis=0)  # which leaves every other row's rank alone
    one, other = (fitted(table, y).fit_ for table in (x, changed))
    assert one.columns == other.columns
    np.testing.assert_array_equal(one.history, other.history)


def test_the_held_out_alignment_equals_the_public_one(monkeypatch):
    x, y = qjax.datasets.parity(KEY, 80, flipped=0.2)
    monkeypatch.setattr(_selector, "make_folds", lambda *_: [(np.arange(60), np.arange(60, 80))])
    selector = fitted(x, y)
    fit, scores = selector.fit_, norm.ppf(rankdata(x, axis=0) / 81)
    inputs = fit.inputs((scores - scores.mean(axis=0)) / scores.std(axis=0))[60:]
    expected = qjax.alignment(fit.kernel, fit.params, inputs, y[60:], weights=fit.weights)
    assert selector.held_out_alignment_ == pytest.approx(float(expected), abs=1e-4)


def test_the_kernels_test_finds_a_column_that_screening_left():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 4))
    y = np.sin(9 * x[:, [2]]) + 0.3 * random.normal(size=(400, 1))
    fit = assess(Waves(), np.full(4, 9.0), x, y, weights=np.full(4, 0.25))
    halves = np.arange(200), np.arange(200, 400)
    kernels = [FoldKernel(fit, halves), FoldKernel(fit, halves[::-1])]
    p_values = np.exp(kernel_log_p(kernels, x, y, y, Units.single(400), random))
    assert p_values[2] < 1e-15 and np.delete(p_values, 2).min() > 0.05


def test_a_users_kernel_and_a_numeric_target():
    x = np.random.default_rng(0).normal(size=(100, 4))
    assert columns(fitted(x, 1e6 + np.sin(x[:, 2]), kernel=Waves()).get_support()) == {2}


def test_another_table_compiles_nothing(caplog):
    random = np.random.default_rng(0)
    fitted(x := random.normal(size=(300, 20)), x[:, 0])
    with jax.log_compiles():
        fitted(x := random.normal(size=(171, 13)), x[:, 0] > 0)
    assert "Compiling" not in caplog.text


def test_the_papers_method():
    selector = fitted(*qjax.datasets.parity(KEY, 100), method="paper")
    assert columns(selector.get_support()) == columns(selector.relevant_) >= {0, 1}
    assert selector.p_values_ is None and selector.get_support().sum() == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_features_to_select": "some"}, "n_features_to_select"),
        ({"n_features_to_select": 0}, "n_features_to_select"),
        ({"n_features_to_select": 9}, "only n_features=8"),
        ({"alpha": 0}, "alpha"),
        ({"groups": [1, 2]}, "one label for each of 80 rows"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fitted(*qjax.datasets.parity(KEY, 80), **options)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_tables_with_next_to_nothing_in_them():
    x, y = np.random.default_rng(0).normal(size=(60, 4)), np.arange(60) % 2
    assert not fitted(np.ones((60, 4)), y).relevant_.any()
    assert not fitted(np.ones((6, 20)), y[:6]).relevant_.any()
    assert not fitted(x, np.eye(60)[7], target_kind="numbers").relevant_.any()
    assert not fitted(x, y, groups=np.arange(60) // 30).relevant_.any()
    assert fitted(x[:, :1], x[:, 0]).get_support().all()
    assert fitted(np.tile(x[:, :1], 4), 1e300 * x[:, 0]).get_support().sum() == 1
    with pytest.raises(ValueError, match="one value only"):
        fitted(x, np.ones(60), target_kind="numbers")
