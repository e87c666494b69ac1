import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import r2_score

import qjax
from qjax._learning import Units
from qjax.analysis import TableModel, select_columns
from qjax.analysis._scores import accuracy, r_squared


def visits(seed, n_patients=40, n_visits=5):
    """Columns and a target that are fixed for each patient, and unrelated."""
    random = np.random.default_rng(seed)
    patient = random.permutation(np.repeat(np.arange(n_patients), n_visits))
    x = random.normal(size=(n_patients, 4))[patient] + 0.01 * random.normal(size=(len(patient), 4))
    ill = np.where(np.arange(n_patients) % 2, "yes", "no")[patient]
    return pd.DataFrame(x, columns=list("abcd")).assign(patient_id=patient, target=ill)


def test_a_recurring_identifier_groups_the_tests_and_the_scores():
    told = []
    found = select_columns(visits(0), ignore="patient_id", depth=1, notify=told.append)
    assert (found.groups, found.selector.n_units_, found.relevant) == ("patient_id", 40, [])
    assert told == found.notes and any("Grouped the rows by 'patient_id'" in note for note in told)
    # Visits of one patient on both sides of the split would give an accuracy near 1.
    scores = found.scores
    assert scores.test_rows == 5 * scores.test_units
    assert max(scores.qjax.interval[0], scores.baseline.interval[0]) < 0.5


def test_a_count_is_of_the_tables_own_columns():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"site": random.choice(list("uvw"), 200), "noise": random.random(200)})
    table["mass"] = random.normal(size=200)
    table["y"] = 3 * table.site.map({"u": -1, "v": 0, "w": 1}) + table.mass
    table["ward"] = np.arange(200) % 50
    found = select_columns(table, "y", groups="ward", select=2, depth=1, fit_model=False)
    assert sorted(found.selected) == ["mass", "site"] and len(found.ranking) == 3
    assert (found.selector.n_units_, found.model, found.scores) == (50, None, None)


def test_a_wild_target_spoils_no_baseline_and_the_scored_search_is_reused(monkeypatch):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 4)), columns=list("abcd"))
    table["target"] = table.a + 0.1 * random.normal(size=200)
    table.loc[7, "target"] = 999
    fit, sizes = qjax.LightConeRegressor.fit, []
    monkeypatch.setattr("qjax.analysis._select._FEWEST_ROWS_TO_REUSE", 100)
    monkeypatch.setattr(
        qjax.LightConeRegressor,
        "fit",
        lambda *given, **named: sizes.append(len(given[1])) or fit(*given, **named),
    )
    found = select_columns(table, depth=1)
    assert (found.selected, sizes) == (["a"], [150]) and "999 in row 7" in found.notes[-1]
    # Left at 999, it takes R² to about 0. Moved, it is still a miss of about 3 in 1 of 50 rows.
    assert min(found.scores.qjax.value, found.scores.baseline.value) > 0.7
    assert found.scores.majority.value == pytest.approx(0, abs=0.1)
    assert len(found.model.estimator.members_[0].centres) == 200


def test_a_model_fitted_on_a_frame_finds_its_columns_by_name_alone(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["0", "1"])
    kmeans = qjax.CoresetKMeans(2, solver="exact", random_state=0).fit(table)
    qjax.save(kmeans, tmp_path / "m.qjax")
    model = TableModel.load(tmp_path / "m.qjax")
    assert model.predict(table[["1", "0"]])["cluster"].tolist() == kmeans.predict(table).tolist()
    with pytest.raises(ValueError, match="no column '0'"):
        model.predict(table.set_axis(["u", "v"], axis=1))


@pytest.mark.parametrize("n_right", [0, 1500, 1990, 2000])
def test_accuracy_on_independent_rows_has_wilsons_interval(n_right):
    right = np.arange(2000) < n_right
    expected = stats.binomtest(n_right, 2000).proportion_ci(method="wilson")
    score = accuracy(right, np.ones(2000, bool), Units.single(2000))
    assert score.value == n_right / 2000 and score.interval == pytest.approx(expected, abs=5e-5)


def test_intervals_cover_the_true_score_of_grouped_rows():
    random, labels = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    units, covered = Units(labels, "groups"), []
    for _ in range(400):
        signal, shared, own = *random.normal(size=(2, 60))[:, labels], random.normal(size=300)
        truth = signal + 0.8 * shared + 0.6 * own  # R² is 1/2, and the signs agree in 3 of 4
        fit, hits = r_squared(truth, signal, units), accuracy(truth > 0, signal > 0, units)
        covered.append([low < true < high for (_, (low, high)), true in [(fit, 0.5), (hits, 0.75)]])
    assert fit.value == pytest.approx(r2_score(truth, signal))
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)
