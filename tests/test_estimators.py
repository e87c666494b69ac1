import pickle
from functools import partial

import jax
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris, make_friedman1, make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import recall_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

import qjax
from qjax import LightConeClassifier, LightConeFeatures, LightConeRegressor, LightConeSelector
from qjax._learning import Units, make_folds, strata_of
from qjax._numerics import host_generator
from qjax.estimators import _common, _machines
from tests.test_training import Waves

KEY = jax.random.key(0)
IRIS_X, IRIS_Y = load_iris(return_X_y=True)
# Every check brings a new shape, and so a new compile: the circuits are kept small.
QUICK = {"depth": 1, "steps": 0}


class FirstColumn(qjax.ProjectedKernel):
    """Takes tables of any width, so that the checks can train one small circuit."""

    def prepare(self, x, name="x"):
        return super().prepare(np.asarray(x)[:, :1], name)


ONE_ANGLE = qjax.Gate("ry", 0, qjax.scale(0) * qjax.column(0) + qjax.parameter(0))


@parametrize_with_checks(
    [
        LightConeSelector(depth=1, steps=0, n_folds=2, alpha=1.0),
        LightConeClassifier(**QUICK),
        LightConeRegressor(**QUICK),
        LightConeFeatures(FirstColumn(qjax.Circuit(1, [ONE_ANGLE])), steps=1),
    ]
)
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setattr("qjax.estimators._ensemble._GAMMAS", (0.3,))
    check(estimator)


def test_machines_equal_scikit_learns():
    gram = rbf_kernel(IRIS_X, gamma=0.5)
    weights = np.array([1.0, 3.0, 0.5])
    ((coefficients, intercepts),) = _machines.SupportVectorMachine(weights).fit_gram(
        gram, IRIS_Y, [10]
    )
    svc = SVC(C=10, gamma=0.5, class_weight=dict(enumerate(weights)), decision_function_shape="ovo")
    expected = svc.fit(IRIS_X, IRIS_Y).decision_function(IRIS_X)
    np.testing.assert_allclose(gram @ coefficients + intercepts, expected, atol=5e-3)
    ((coefficients, intercepts),) = _machines.RidgeMachine().fit_gram(gram, IRIS_X[:, 0], [10])
    ridge = KernelRidge(alpha=0.1, kernel="precomputed").fit(gram + 1e6, IRIS_X[:, 0])
    np.testing.assert_allclose(
        gram @ coefficients[:, 0] + intercepts, ridge.predict(gram + 1e6), atol=1e-4
    )


def test_the_classifier_finds_a_hidden_pair_and_prunes_to_it():
    x, y = qjax.datasets.parity(KEY, 300, n_features=24, columns=(2, 19))
    model = LightConeClassifier(depth=1, prune=0.9, random_state=0).fit(x[:100], y[:100])
    assert model.score(x[100:], y[100:]) == 1
    assert sorted(model.members_[0].embedding.columns) == [2, 19]


@pytest.mark.parametrize(
    "kernel", ["projected", "fisher", "fidelity", Waves(), qjax.brickwork(2, 1, n_features=4)]
)
def test_every_kernel_classifies_iris(kernel):
    names = np.array(["c", "a", "b"])[IRIS_Y]
    options = {"depth": 1} if isinstance(kernel, str) else {}
    model = LightConeClassifier(kernel, **options, steps=10 * (kernel != "fisher"), random_state=0)
    model.fit(IRIS_X[::2], names[::2])
    assert model.score(IRIS_X[1::2], names[1::2]) > 0.9
    whole = model.predict_proba(IRIS_X)
    np.testing.assert_allclose(model.predict_proba(IRIS_X[70:71]), whole[70:71], atol=1e-9)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(IRIS_X), whole)


def test_refitting_and_new_row_counts_compile_nothing(caplog):
    model = LightConeClassifier(depth=1, steps=10, random_state=0).fit(IRIS_X[::2], IRIS_Y[::2])
    model.predict(IRIS_X)
    with jax.log_compiles():
        refitted = clone(model).set_params(random_state=1).fit(IRIS_X[1::2], IRIS_Y[1::2])
        refitted.predict(IRIS_X[:7]), refitted.predict(np.tile(IRIS_X, (3, 1)))
    assert "Compiling" not in caplog.text


@pytest.mark.parametrize("kind", [LightConeClassifier, LightConeRegressor])
def test_refit_keeps_the_circuits_and_learns_the_new_rows(kind):
    model = kind(**QUICK, random_state=0).fit(IRIS_X[::2], IRIS_Y[::2])
    predict = getattr(model, "predict_proba", model.predict)
    before, embedding = predict(IRIS_X), model.members_[0].embedding
    assert model.refit(IRIS_X[::-1], 2 - IRIS_Y[::-1]).score(IRIS_X, 2 - IRIS_Y) > 0.93
    assert model.members_[0].embedding is embedding
    model.refit(IRIS_X[::2], IRIS_Y[::2])
    np.testing.assert_allclose(predict(IRIS_X), before, atol=1e-9)


def test_class_weights_raise_the_recall_of_a_rare_class():
    x, y = make_moons((300, 30), noise=0.4, random_state=0)
    plain, balanced = (
        recall_score(
            y,
            LightConeClassifier(**QUICK, class_weight=weight, random_state=0).fit(x, y).predict(x),
        )
        for weight in (None, "balanced")
    )
    assert balanced > plain + 0.1


def test_many_rows_go_through_nystrom_features(monkeypatch):
    monkeypatch.setattr("qjax.estimators._ensemble._MOST_GRAM_ROWS", 50)
    monkeypatch.setattr("qjax.estimators._ensemble._LANDMARKS", 40)
    model = LightConeClassifier(**QUICK, random_state=0).fit(IRIS_X, IRIS_Y)
    assert len(model.members_[0].centres) == 40 and model.score(IRIS_X, IRIS_Y) > 0.95
    x, y = make_friedman1(400, 5, random_state=0)
    assert (
        LightConeRegressor(**QUICK, random_state=0).fit(x[:200], y[:200]).score(x[200:], y[200:])
        > 0.9
    )


def test_features_in_a_parallel_grid_search():
    pipeline = make_pipeline(LightConeFeatures(**QUICK, random_state=0), SVC(gamma=1.0, C=10))
    search = GridSearchCV(pipeline, {"lightconefeatures__block": ["cz", "none"]}, cv=2, n_jobs=2)
    assert search.fit(IRIS_X, IRIS_Y).best_score_ > 0.9


@pytest.mark.parametrize("classes", [True, False])
def test_the_baseline_picks_what_a_grid_search_picks(classes):
    x, y = (
        make_moons(90, noise=0.3, random_state=0) if classes else make_friedman1(90, random_state=0)
    )
    grid = {
        "C": [0.1, 1, 10, 100, 1000][: 4 + classes],
        "gamma": np.logspace(-2, 1.5, 8) / len(x.T),
    }
    random = host_generator(_common.as_key(0))
    folds = make_folds(strata_of(y, classes), Units.single(90), 5, random)
    search = GridSearchCV(
        SVC() if classes else SVR(),
        grid,
        cv=folds,
        scoring=None if classes else "neg_mean_squared_error",
    )
    search.fit(scale(x), y if classes else scale(y))
    expected = search.predict(scale(x)) * (1 if classes else y.std()) + (0 if classes else y.mean())
    predictions = qjax.estimators.tuned_rbf(x, y, classes).predict(x)
    np.testing.assert_allclose(predictions, expected, atol=0.02)


def test_a_target_that_is_constant_in_one_fold():
    x, y = np.random.default_rng(0).normal(size=(20, 2)), np.eye(20)[3] + 5
    model = LightConeRegressor(depth=1, steps=10, random_state=0).fit(x, y)
    assert len(model.members_) == 5
    np.testing.assert_allclose(model.predict(x).mean(), y.mean(), atol=0.01)


def test_a_shortlist_from_part_of_a_long_fold_loses_no_accuracy(monkeypatch):
    x = np.random.default_rng(0).normal(size=(300, 2))
    model, y = LightConeRegressor(depth=1, steps=0, random_state=0), np.sin(x[:, 0])
    whole = model.fit(x[:200], y[:200]).score(x[200:], y[200:])
    monkeypatch.setattr("qjax.estimators._ensemble._LONG_FOLD_ROWS", 100)
    monkeypatch.setattr("qjax.estimators._ensemble._TRIAL_ROWS", 50)
    assert model.fit(x[:200], y[:200]).score(x[200:], y[200:]) > whole - 0.005 > 0.95


LOGARITHM = qjax.Circuit(1, [qjax.Gate("ry", 0, qjax.column(0).apply("log"))])


@pytest.mark.parametrize(
    "call",
    [
        LightConeRegressor(qjax.FidelityKernel(LOGARITHM), steps=0).fit,
        LightConeRegressor(LOGARITHM, steps=0).fit,
        qjax.LightConeSelector(LOGARITHM).fit,
        partial(qjax.quantumness, kernel=qjax.ProjectedKernel(LOGARITHM), key=jax.random.key(0)),
        partial(qjax.reorder, qjax.ProjectedKernel(LOGARITHM), key=jax.random.key(0)),
    ],
)
def test_an_undefined_angle_is_refused_by_its_row_in_the_whole_table(call):
    x = np.random.default_rng(0).uniform(1, 2, size=(40, 1))
    x[37] = -1
    with pytest.raises(ValueError, match=r"row 37 .* not a finite number"):
        call(x, x[:, 0])


def test_an_undefined_angle_is_refused_by_its_row_in_a_long_prediction():
    x = np.random.default_rng(0).uniform(1, 2, size=(3000, 1))
    model = LightConeRegressor(LOGARITHM, steps=0, random_state=0).fit(x[:20], x[:20, 0])
    x[2500] = -1
    with pytest.raises(ValueError, match=r"row 2500 of `X`.* not a finite number"):
        model.predict(x)
