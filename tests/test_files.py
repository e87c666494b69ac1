import json
import zipfile

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import qjax
from tests import oracle
from tests.test_training import KERNEL, KEY, Waves, X, Y

IRIS = load_iris(as_frame=True)
NAMES = pd.Series(IRIS.target_names[IRIS.target])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.qjax"


def reloaded(model, path):
    qjax.save(model, path)
    return qjax.load(path)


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
    gate = {
        "name": "ry",
        "wires": [0],
        "angle": {"class": "Angle", "fields": {"op": "column", "args": {"tuple": [0]}}},
    }
    circuit = {
        "class": "Circuit",
        "fields": {"n_qubits": 1, "gates": [{"class": "Gate", "fields": gate}]},
    }
    manifest = {
        "format": "qjax",
        "version": 1,
        "model": {"circuit": 0},
        "circuits": [circuit],
        "arrays": 0,
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest | changes))


def test_a_file_written_from_the_documented_format(path):
    write_manifest(path)
    assert qjax.load(path) == qjax.Circuit(1, [qjax.Gate("ry", 0, qjax.column(0))])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "version 2.*Upgrade"),
        ({"arrays": 1}, "damaged"),
        ({"model": {"class": "Popen", "fields": {}}}, "damaged"),
        ({"model": {"class": "Angle", "fields": {"op": "load", "args": []}}}, "damaged"),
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
