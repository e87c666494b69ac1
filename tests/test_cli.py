import io
import json
import os
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import qjax
from qjax.cli import main

TRICKY = "<b>$x_{$"


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    monkeypatch.setattr("os.environ", os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)})
    monkeypatch.setenv("QJAX_JOURNAL", str(tmp_path / "journal"))

    def run(*arguments):
        status = main(list(map(str, arguments)))
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def table(tmp_path):
    x, y = qjax.datasets.parity(jax.random.key(0), 100, n_features=4)
    frame = pd.DataFrame({"id": [f"s{row}" for row in range(100)], TRICKY: x[:, 0]})
    frame["colour"] = np.where(x[:, 1] > 0, "red", "blue")
    frame["a"], frame["b"], frame["ill"] = x[:, 2], x[:, 3], np.where(y > 0, "=yes", "no")
    frame.loc[3, "a"], frame.loc[5, "ill"] = np.nan, None
    frame.to_csv(path := tmp_path / "table.csv", sep=";", index=False)
    return path, frame


def test_select_save_and_predict(run, table, tmp_path):
    (path, frame), out = table, tmp_path / "out"
    arguments = ["select", path, "--target", "ILL", "--depth", 1, "--out", out]
    status, printed, said = run(*arguments, "--json")
    results = json.loads(printed)
    assert status == 0 and results == json.loads((out / "results.json").read_text())
    assert sorted(results["selected"]) == [TRICKY, "colour"]
    assert (results["n_rows"], results["n_features"], results["held_out_score"]["qjax"]) == (
        99,
        4,
        1,
    )
    assert all(word in said for word in ("identifier", "Filled 1", "Dropped 1", "2 classes"))
    report = (out / "report.html").read_text()
    assert "&lt;b&gt;$x_{$" in report and "<b>" not in report and 'src="http' not in report

    saved = (out / "model.qjax").read_bytes()
    status, _, said = run(*arguments)
    assert status == 1 and "--overwrite" in said and (out / "model.qjax").read_bytes() == saved

    frame.dropna()[["colour", TRICKY]].to_csv(new := tmp_path / "new.csv", index=False)
    predictions = pd.read_csv(io.StringIO(run("predict", out, new)[1])).prediction
    assert list(predictions) == list(frame.dropna().ill.replace("=yes", "'=yes"))
    frame[["a", "colour"]].to_csv(new, index=False)
    assert TRICKY in run("predict", out, new)[2]


def test_select_says_when_there_is_no_signal(run, table):
    status, printed, _ = run("select", table[0], "--target", "b", "--depth", 1)
    assert status == 0 and "Found no signal" in printed


def test_cluster_save_and_predict(run, tmp_path):
    x = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([[0], [9]], [60, 30], axis=0)
    pd.DataFrame(x, columns=["u", TRICKY]).assign(tag=100 * x[::-1, 0]).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    arguments = ["cluster", path, "--ignore", "tag", "--coreset-size", 5, "--out", tmp_path / "out"]
    results = json.loads(run(*arguments, "--json")[1])
    assert sorted(results["sizes"]) == [30, 60]
    assert results["inertia"] == pytest.approx(KMeans(2).fit(x).inertia_, rel=0.01)
    assert len(list((tmp_path / "out").glob("*.png"))) == 4
    predicted = pd.read_csv(io.StringIO(run("predict", tmp_path / "out", path)[1])).cluster
    assert list(predicted) == list(pd.read_csv(tmp_path / "out" / "labels.csv").cluster)
    assert run(*arguments, "--solver", "exact", "--overwrite")[0] == 0
    assert len(list((tmp_path / "out").glob("*.png"))) == 2


def test_a_real_backend_is_not_used_without_consent(run, monkeypatch):
    pytest.importorskip("qiskit_ibm_runtime")
    arguments = [
        "cluster",
        "iris",
        "--ignore",
        "target",
        "--coreset-size",
        5,
        "--backend",
        "fake_rome",
    ]
    status, printed, said = run(*arguments)
    assert status == 0 and "150 rows" in printed and "two-qubit" in said and "[y/N]" not in said

    fits = []
    monkeypatch.setattr(
        qjax.interop.Device, "is_real", property(lambda _: True, lambda *_: None), raising=False
    )
    monkeypatch.setattr(qjax.CoresetKMeans, "fit", lambda *_: fits.append(1) or sys.exit())
    for answer in ("", "n\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        status, _, said = run(*arguments)
        assert status == 1 and "nothing was submitted" in said and not fits
    for answer, flags in (("y\n", []), ("", ["--yes"])):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        with pytest.raises(SystemExit):
            run(*arguments, *flags)
    assert len(fits) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["select", "nowhere.csv"], "no file"),
        (["select", "iris", "--target", "targte"], "'target'"),
        (["select", "iris", "--depth", "0"], "depth"),
        (["cluster", "iris", "--coreset-size", "80"], "80"),
        (["predict", __file__, "iris"], "not a qjax file"),
    ],
)
def test_user_errors_are_one_line(run, arguments, message):
    status, printed, said = run(*arguments)
    assert (status, printed) == (1, "") and message in said.splitlines()[-1]


def test_an_interrupt_prints_no_traceback(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(qjax.LightConeSelector, "fit", interrupt)
    status, _, said = run("select", "iris")
    assert status == 130 and said.endswith("interrupted.\n")


def test_help_loads_no_jax():
    command = [sys.executable, "-X", "importtime", "-m", "qjax", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "select" in done.stdout and " jax" not in done.stderr and "pandas" not in done.stderr
