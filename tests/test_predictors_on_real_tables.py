"""Dependent rows, wild cells, skew and the user's own ranges, in the predictors and diagnostics."""

import jax
import numpy as np
import pytest
import sklearn
from scipy import signal
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qjax
from qjax import LightConeClassifier, LightConeFeatures, LightConeRegressor
from qjax.estimators import held_out_split, tuned_rbf

KEY = jax.random.key(0)
QUICK = {"depth": 1, "steps": 0, "random_state": 0}  # on four columns, all share one program


@pytest.fixture
def random():
    return np.random.default_rng(0)


def visits(random, n_patients=40, jitter=0.02):
    """Five shuffled visits a patient. The label is the patient's, and is pure noise."""
    patient = random.permutation(np.repeat(np.arange(n_patients), 5))
    x = random.normal(size=(n_patients, 4))[patient] + jitter * random.normal(
        size=(len(patient), 4)
    )
    return x, patient % 2, patient


def confidence(model, random):
    return model.predict_proba(random.normal(size=(300, 4))).max(axis=1).mean()


def test_groups_keep_a_classifier_from_trusting_noise(random):
    x, y, patient = visits(random)
    assert confidence(LightConeClassifier(**QUICK).fit(x, y), random) > 0.8
    assert confidence(LightConeClassifier(**QUICK).fit(x, y, groups=patient), random) < 0.65


def test_copies_and_series_need_no_groups(random):
    copies = visits(random, jitter=0)[:2]
    walks = signal.lfilter([1], [1, -0.98], 0.2 * random.normal(size=(5, 300)))
    for x, y in (copies, (walks[:4].T, walks[4] > np.median(walks[4]))):
        assert confidence(LightConeClassifier(**QUICK).fit(x, y), random) < 0.7


@pytest.mark.parametrize("kind", [LightConeClassifier, LightConeRegressor, LightConeFeatures])
def test_groups_pass_through_a_pipeline(kind, random):
    x, y, patient = visits(random, 10)
    names = np.char.add("patient ", patient.astype(str))
    expected = kind(**QUICK).fit(StandardScaler().fit_transform(x), y, groups=patient).members_[0]
    pipeline = make_pipeline(StandardScaler(), kind(**QUICK))
    named = pipeline.fit(x, y, **{f"{kind.__name__.lower()}__groups": names})[-1].members_[0]
    with sklearn.config_context(enable_metadata_routing=True):
        routed = pipeline.fit(x, y, groups=names)[-1].members_[0]
    for member in (named, routed):
        np.testing.assert_array_equal(member.coefficients, expected.coefficients)
    assert not np.array_equal(pipeline.fit(x, y)[-1].members_[0].intercepts, expected.intercepts)


def test_cross_validation_routes_groups_to_the_splitter_and_the_model(random):
    x, y, patient = visits(random)
    options = {"cv": GroupKFold(3), "params": {"groups": patient}, "return_estimator": True}
    with sklearn.config_context(enable_metadata_routing=True):
        models = cross_validate(LightConeClassifier(**QUICK), x, y, **options)["estimator"]
    assert np.mean([confidence(model, random) for model in models]) < 0.7


def test_held_out_scores_respect_groups(random):
    x, y, patient = visits(random)
    rows, held_out = held_out_split(x, y, True, 0, patient)
    assert len(held_out) == 50 and not set(patient[rows]) & set(patient[held_out])
    assert tuned_rbf(x, y, True).score(x, y) == 1 > tuned_rbf(x, y, True, patient).score(x, y)
    kernel = qjax.ProjectedKernel(qjax.brickwork(4, 1))
    report = qjax.quantumness(x, y, key=KEY, kernel=kernel, groups=patient, steps=0)
    for accuracy, error in report.scores.values():
        # Forty coin tosses have an error of 0.08, and 200 of 0.035.
        assert accuracy < 0.7 and error > 0.055


@pytest.mark.parametrize("nystrom", [False, True])
@pytest.mark.parametrize("link", [np.asarray, np.log])
def test_skewed_columns_cost_little_against_the_true_model(
    link, nystrom, random, monkeypatch, tmp_path
):
    if nystrom:
        monkeypatch.setattr("qjax.estimators._ensemble._MOST_GRAM_ROWS", 50)
        monkeypatch.setattr("qjax.estimators._ensemble._LANDMARKS", 60)
    x = random.lognormal(size=(2300, 4))
    y = link(x[:, :3]).sum(axis=1) + 0.5 * random.normal(size=2300)
    best = LinearRegression().fit(link(x[:300]), y[:300]).score(link(x[300:]), y[300:])
    qjax.save(LightConeRegressor(**QUICK).fit(x[:300], y[:300]), tmp_path / "model")
    model = qjax.load(tmp_path / "model")
    assert model.score(x[300:], y[300:]) > best - 0.02
    assert abs(model.predict([[1e9, 1, 1, 1]])) < np.abs(y).max()


def test_wild_cells_and_a_wild_target_do_no_harm(random):
    x = random.normal(size=(700, 4))
    y = x[:, 0] + 0.1 * random.normal(size=700)
    spoilt_x, spoilt_y = x[:200].copy(), y[:200].copy()
    spoilt_x[:3, 0], spoilt_y[7] = 9999, 999
    assert LightConeClassifier(**QUICK).fit(spoilt_x, y[:200] > 0).score(x, y > 0) > 0.93
    with pytest.warns(UserWarning, match="999 in row 7"):
        assert LightConeRegressor(**QUICK).fit(x[:200], spoilt_y).score(x, y) > 0.97


@pytest.mark.parametrize("column", ["normal", "lognormal"])
def test_a_column_that_was_constant_has_no_effect(column, random):
    x = getattr(random, column)(size=(100, 4)) * [1, 1, 1, 0]
    model = LightConeRegressor(**QUICK).fit(x, x[:, 0])
    np.testing.assert_array_equal(model.predict(x + np.array([0, 0, 0, 5])), model.predict(x))


def test_a_users_circuit_gets_its_own_range(random):
    circuit = qjax.Circuit(1, [qjax.Gate("ry", 0, qjax.column(0).apply("arccos"))])
    x = random.uniform(-0.95, 0.95, (60, 1))
    assert LightConeRegressor(circuit, steps=10).fit(x, x[:, 0] ** 2).score(x, x[:, 0] ** 2) > 0.99
    model = LightConeFeatures(circuit, steps=0).fit(x, x[:, 0])
    z = model.transform(x)[:, 2] / np.sqrt(model.members_[0].gamma / 2)
    np.testing.assert_allclose(z, x[:, 0], atol=1e-5)  # ⟨Z⟩ = cos(arccos x)
    with pytest.warns(UserWarning, match="`depth` and `block`"):
        LightConeRegressor(circuit, depth=3, steps=0).fit(x, x[:, 0])


def test_features_take_a_target_kind(random):
    x, y = random.normal(size=(60, 4)), np.arange(60) % 4 + 3
    outputs = [
        len(LightConeFeatures(**QUICK, target_kind=kind).fit(x, y).members_[0].intercepts)
        for kind in ("auto", "numbers", "classes")
    ]
    assert outputs == [1, 1, 6]  # one for each pair of classes


def test_tables_of_nearby_widths_share_programs(random, caplog):
    x, y = random.normal(size=(60, 6)), np.arange(60) % 2
    options = {"depth": 1, "steps": 10, "random_state": 0}
    LightConeClassifier(**options).fit(x, y).predict(x)
    with jax.log_compiles():
        model = LightConeClassifier(**options).fit(x[:, :5], y)
        model.predict(x[:, :5])
    assert "Compiling" not in caplog.text
    assert set(model.members_[0].embedding.columns) == set(range(5))


def test_the_geometric_difference_refuses_a_cross_gram(random):
    with pytest.raises(ValueError, match="`quantum` must be symmetric"):
        qjax.geometric_difference(np.eye(4), random.uniform(size=(4, 4)))
