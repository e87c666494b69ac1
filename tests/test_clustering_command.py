import io
import json
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

import qjax
from qjax.cli import main


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    monkeypatch.setattr("os.environ", os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)})

    def run(*arguments):
        return main(list(map(str, arguments))), *capfd.readouterr()

    return run


def test_save_and_predict(run, tmp_path):
    x = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([[0], [9]], [60, 30], axis=0)
    table = pd.DataFrame(x, columns=["u", "<b>$x_{$"]).assign(tag=100 * x[::-1, 0])
    table.to_csv(path := tmp_path / "t.csv", index=False)
    arguments = ["cluster", path, "--ignore", "tag", "--coreset-size", 5, "--out", tmp_path / "out"]
    results = json.loads(run(*arguments, "--json")[1])
    assert sorted(results["sizes"]) == [30, 60]
    assert results["inertia"] == pytest.approx(KMeans(2).fit(x).inertia_)
    assert len(list((tmp_path / "out").glob("*.png"))) == 5
    predicted = pd.read_csv(io.StringIO(run("predict", tmp_path / "out", path)[1])).cluster
    assert list(predicted) == list(pd.read_csv(tmp_path / "out" / "labels.csv").cluster)
    assert run(*arguments, "--solver", "exact", "--overwrite")[0] == 0
    assert len(list((tmp_path / "out").glob("*.png"))) == 3


def test_a_built_in_label_is_left_out_and_both_costs_are_printed(run):
    model = qjax.CoresetKMeans(3, random_state=0).fit(load_iris().data)
    _, printed, said = run("cluster", "iris", "--clusters", 3)
    assert "target" in said
    assert "target" not in printed
    assert "inertia 78.8514" in printed  # the known optimum
    assert f"alone reached {model.unrefined_inertia_:.6g}" in printed
    assert "target" in run("cluster", "iris", "--keep", "target")[1]


def test_the_papers_recipe(run):
    options = {"coreset_method": "sensitivity", "objective": 0, "optimizer": "nelder-mead"}
    model = qjax.CoresetKMeans(depth=1, refine=False, random_state=0, **options)
    results = json.loads(run("cluster", "iris", "--method", "paper", "--json")[1])
    assert_allclose(results["centers"], model.fit(load_iris().data).cluster_centers_)
    assert results["inertia"] == results["unrefined_inertia"]


def test_a_column_that_dominates_is_named(run, tmp_path):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=(40, 2)), rng.integers(10**5, 10**6, 40)]
    np.savetxt(path := tmp_path / "t.csv", x, delimiter=",", header="a,b,ref", comments="")
    assert "'ref' holds 100.0% of the variance" in run("cluster", path)[2]
    assert "variance" not in run("cluster", path, "--ignore", "ref")[2]


def test_centres_far_from_zero_print_apart(run, tmp_path):
    x = np.c_[[0.25, 0.75, 10.25, 10.75, -5e6]] + 5e6
    np.savetxt(path := tmp_path / "t.csv", x, "%.2f", header="northing", comments="")
    printed = run("cluster", path, "--clusters", 3)[1]
    assert {"5000000.5", "5000010.5"} < set(printed.split())


def test_a_backend_has_the_same_defaults_in_python(run):
    pytest.importorskip("qiskit_ibm_runtime")
    model = qjax.CoresetKMeans(backend="fake_rome", random_state=0).fit(load_iris().data)
    assert (len(model.coreset_), len(model.angles_.gammas)) == (5, 1)
    results = json.loads(run("cluster", "iris", "--backend", "fake_rome", "--json")[1])
    assert results["hit_rate"] == model.hit_rate_ > results["uniform_probability"] == 1 / 16


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--solver", "exact", "--depth", 2], "does not use"), (["--keep", 0, "--ignore", 0], "both")],
)
def test_options_that_would_be_ignored_are_refused(run, options, message):
    status, _, said = run("cluster", "iris", *options)
    assert status
    assert message in said
