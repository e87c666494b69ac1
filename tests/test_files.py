import inspect
import io
import json
import subprocess
import sys
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.datasets import load_iris

import qjax
from qjax.analysis import TableModel
from qjax.estimators.files._migrations import _RECORD_OF_CLASS, FORMAT_VERSION, MIGRATIONS
from qjax.estimators.files._records import NOT_SAVED, RECORDS, record_name
from qjax.tables import Coding
from tests import oracle
from tests.test_training import KERNEL, KEY, Waves, X, Y

RELEASED = Path(__file__).parent / "saved" / "v1"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())
ROWS = pd.DataFrame(EXPECTED["rows"], columns=EXPECTED["columns"])
IRIS = load_iris(as_frame=True)
NAMES = pd.Series(IRIS.target_names[IRIS.target])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.qjax"


def reloaded(model, path):
    qjax.save(model, path)
    return qjax.load(path)


def gram_of(fit):
    return qjax.gram(fit.kernel, fit.params, ROWS.to_numpy(), weights=fit.weights)


CALLS = {
    "classifier": lambda model: model.predict_proba(ROWS),
    "regressor": lambda model: model.predict(ROWS),
    "explicit": lambda model: model.predict(ROWS.to_numpy()),
    **dict.fromkeys(("features", "selector", "kmeans"), lambda model: model.transform(ROWS)),
    **dict.fromkeys(("fit-projected", "fit-fisher", "fit-fidelity", "fit-noisy"), gram_of),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_released_file_gives_what_it_gave_and_can_be_saved_again(name, path):
    model = qjax.load(RELEASED / f"{name}.qjax")
    np.testing.assert_allclose(CALLS[name](model), EXPECTED[name], atol=1e-4)
    np.testing.assert_array_equal(CALLS[name](reloaded(model, path)), CALLS[name](model))
    record = RECORDS[record_name(model)]
    assert all(hasattr(model, record.in_code(attribute)) for attribute in record.fitted)


@pytest.mark.parametrize(("name", "call"), [("regressor", "predict"), ("features", "transform")])
def test_released_models_on_the_fisher_kernel_keep_their_features_in_order(name, call, path):
    expected = np.load(RELEASED / "expected-fisher.npz")
    model = qjax.load(RELEASED / f"{name}-fisher.qjax")
    for copy in (model, reloaded(model, path)):
        np.testing.assert_allclose(getattr(copy, call)(expected["rows"]), expected[name], atol=1e-4)


def test_the_released_commands_model_predicts_what_it_did(capsys):
    from qjax.cli import main

    main(["predict", str(RELEASED / "command-model.qjax"), str(RELEASED / "command-rows.csv")])
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    expected = pd.read_csv(RELEASED / "command-expected.csv")
    pd.testing.assert_frame_equal(printed, expected, atol=1e-5)


@pytest.mark.parametrize("name", RECORDS)
def test_a_record_lists_every_argument_of_its_class(name):
    record = RECORDS[name]
    arguments = set(inspect.signature(record.kind).parameters) - set(NOT_SAVED)
    assert set(map(record.in_code, record.fields)) == arguments


def test_every_released_version_and_record_has_a_migration():
    assert list(MIGRATIONS) == list(range(1, FORMAT_VERSION))
    assert set(_RECORD_OF_CLASS.values()) <= set(RECORDS)


@dataclass
class Summary:
    rows: np.ndarray
    weights: np.ndarray


def test_a_file_outlives_the_names_of_a_class_and_its_fields(path, monkeypatch):
    qjax.save(qjax.clustering.Coreset([[1.0], [2.0]], [3, 4]), path)
    renamed = replace(
        RECORDS["coreset"], location=f"{__name__}:Summary", renamed={"points": "rows"}
    )
    with monkeypatch.context() as patch:
        patch.setitem(RECORDS, "coreset", renamed)
        summary = qjax.load(path)
        assert isinstance(summary, Summary) and summary.rows.tolist() == [[1], [2]]
        qjax.save(summary, path)
    assert qjax.load(path).points.tolist() == [[1], [2]]


def test_scikit_learns_settings_survive(path):
    model = qjax.load(RELEASED / "kmeans.qjax").set_output(transform="pandas")
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight="mass")
    copy = reloaded(model, path)
    pd.testing.assert_frame_equal(copy.transform(ROWS), model.transform(ROWS))
    assert copy.get_metadata_routing().fit.requests == {"sample_weight": "mass"}


def test_an_angle_of_thousands_of_terms(path):
    angle = reloaded(sum(map(qjax.column, range(1, 5000)), qjax.column(0)), path)
    for index in range(4999, 0, -1):
        assert angle.op == "+" and angle.args[1] == qjax.column(index)
        angle = angle.args[0]
    assert angle == qjax.column(0)
    circuit = qjax.Circuit(1, [qjax.Gate("ry", 0, sum(map(qjax.column, range(200))))])
    assert reloaded(circuit, path) == circuit


def test_loading_imports_only_what_the_file_needs():
    script = f"""
import sys, qjax
qjax.load({str(RELEASED / "command-model.qjax")!r}).predict([[0] * 8])
unused = "qjax.clustering qjax.qaoa qjax.interop qjax.selection optax sklearn.svm".split()
assert not set(unused) & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("kind", [qjax.LightConeClassifier, qjax.LightConeRegressor])
def test_a_model_loaded_only_to_predict_agrees_and_needs_no_scikit_learn(kind, path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    estimator = kind(steps=0, depth=1).fit(table.to_numpy(), 2 - np.arange(30) % 3)
    model = TableModel(estimator, Coding.learn(table))
    model.save(path)
    bare = TableModel.load(path, only_to_predict=True)
    pd.testing.assert_frame_equal(bare.predict(table), model.predict(table))
    script = f"""
import sys, qjax.cli._predict as command
command.TableModel.load({str(path)!r}, only_to_predict=True)
assert "sklearn" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_circuits_and_kernels(path):
    circuit = oracle.random_circuit(0, 4, 60)
    kernels = [
        qjax.FisherKernel(circuit),
        qjax.NoisyProjectedKernel(circuit, [(2, 0)], damping=0.1),
    ]
    for model in (circuit, *kernels, qjax.FidelityKernel(circuit)):
        assert reloaded(model, path) == model


def test_a_pruned_fit(path):
    fit = qjax.prune(qjax.train(KERNEL, X, Y, key=KEY, steps=20, max_rounds=2), top=1)
    copy = reloaded(fit, path)
    assert jax.tree.structure(copy) == jax.tree.structure(fit) and copy.alignment == fit.alignment
    jax.tree.map(np.testing.assert_array_equal, copy, fit)


@pytest.mark.parametrize(
    ("model", "y", "method"),
    [
        (qjax.LightConeClassifier(depth=1, steps=0, class_weight={"setosa": 2}), NAMES, "predict"),
        (qjax.LightConeRegressor(depth=1, steps=0), IRIS.target, "predict"),
        (qjax.LightConeFeatures(depth=1, steps=0), NAMES, "transform"),
        (qjax.LightConeSelector(depth=1, steps=0), NAMES, "transform"),
        (
            qjax.CoresetKMeans(3, coreset_size=5, random_state=np.random.RandomState(0)),
            None,
            "transform",
        ),
    ],
)
def test_estimators_come_back_whole(model, y, method, path):
    copy = reloaded(model.fit(IRIS.data, y), path)
    assert set(vars(copy)) == set(vars(model))
    record = RECORDS[record_name(model)]
    assert {record.in_file(name) for name in vars(model) if name[-1] == "_"} == set(record.fitted)
    np.testing.assert_array_equal(
        getattr(copy, method)(IRIS.data), getattr(model, method)(IRIS.data)
    )


def test_a_failed_save_leaves_the_old_file(path):
    qjax.save(KERNEL, path)
    with pytest.raises(TypeError, match="Waves cannot be saved"):
        qjax.save(Waves(), path)
    with pytest.raises(TypeError, match="JSON"):
        qjax.save(KERNEL.circuit, path, metadata=object())
    assert qjax.load(path) == KERNEL and list(path.parent.iterdir()) == [path]


def write_manifest(path, **changes):
    angle = {"angle": [["constant", 2.0], ["column", 0], ["*", 0, 1]]}
    gate = {"record": "gate", "fields": {"name": "ry", "wires": [0], "angle": angle}}
    circuit = {"record": "circuit", "fields": {"n_qubits": 1, "gates": [gate]}}
    manifest = {
        "format": "qjax",
        "version": 2,
        "model": {"circuit": 0},
        "circuits": [circuit],
        "arrays": 0,
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest | changes))


def test_a_file_written_from_the_documented_format(path):
    write_manifest(path)
    assert qjax.load(path) == qjax.Circuit(1, [qjax.Gate("ry", 0, 2 * qjax.column(0))])


def test_nested_angles_of_version_1_are_flattened_and_metadata_is_left_alone(path):
    def nested(op, *args):
        return {"class": "Angle", "fields": {"op": op, "args": {"tuple": args}}}

    ratio = nested("/", nested("constant", 1.0), nested("sin", nested("column", 7)))
    model = nested("**", nested("cos", nested("scale", 2)), ratio)
    write_manifest(path, version=1, model=model, circuits=[], metadata={"class": "first"})
    assert qjax.load(path) == qjax.scale(2).apply("cos") ** (1 / qjax.column(7).apply("sin"))
    assert qjax.load_metadata(path) == {"class": "first"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "version 3.*Upgrade"),
        ({"arrays": 1}, "damaged"),
        ({"model": {"record": "teapot", "fields": {}}}, "damaged"),
        ({"model": {"angle": [["column", 0], ["cube", 0]]}}, "damaged"),
    ],
)
def test_manifests_that_are_refused(changes, message, path):
    write_manifest(path, **changes)
    with pytest.raises(ValueError, match=message):
        qjax.load(path)


def test_any_damage_is_an_error_or_harmless(path):
    qjax.save([KERNEL, np.arange(50.0)], path)
    whole = path.read_bytes()
    for at in range(0, len(whole), 7):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                kernel, array = qjax.load(path)
            except ValueError as error:
                assert "damaged" in str(error)
            else:
                assert kernel == KERNEL and array.tolist() == list(range(50))
