import io
import json
import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import qjax
from qjax.cli import _cache, main

TRICKY = "<b>$x_{$"
SAVED = Path(__file__).parent / "saved" / "v1"


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    monkeypatch.setattr("qjax.cli._main.kept_compiled_code", nullcontext)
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
    assert sorted(results["relevant"]) == sorted(results["interactions"][0]) == [TRICKY, "colour"]
    assert results["class_counts"] == frame.ill.value_counts().to_dict()
    used = {"target": "ILL", "select": "auto", "kernel": "projected", "method": "held-out"}
    used |= {"command": "select", "depth": 1, "seed": 0, "alpha": 0.01}
    assert results["options"] == used
    assert all(word in said for word in ("identifier", "Filled 1", "Dropped 1", "2 classes"))
    report = (out / "report.html").read_text()
    assert "&lt;b&gt;$x_{$" in report and "<b>" not in report and 'src="http' not in report
    assert all(f"<td>{results['p_value'][name]:.2g}</td>" in report for name in "ab")
    assert all(words in report for words in ("0.0025", "×", "majority class", "95% interval"))

    saved = (out / "model.qjax").read_bytes()
    status, _, said = run(*arguments)
    assert status == 1 and "--overwrite" in said and (out / "model.qjax").read_bytes() == saved

    frame.dropna()[["colour", TRICKY]].to_csv(new := tmp_path / "new.csv", index=False)
    predictions = pd.read_csv(io.StringIO(run("predict", out, new)[1])).prediction
    assert list(predictions) == list(frame.dropna().ill.replace("=yes", "'=yes"))
    frame[["a", "colour"]].to_csv(new, index=False)
    assert TRICKY in run("predict", out, new)[2]


def test_select_says_when_there_is_too_little_evidence(run, table):
    status, printed, _ = run("select", table[0], "--target", "b", "--depth", 1)
    assert status == 0 and "too little evidence" in printed and "no signal" not in printed


def test_a_released_model_gives_its_predictions(run):
    printed = run("predict", SAVED / "command-model.qjax", SAVED / "command-rows.csv")[1]
    expected = pd.read_csv(SAVED / "command-expected.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed)), expected, atol=2e-6)


@pytest.mark.parametrize("seed", range(30))
def test_predict_gives_each_row_its_own_line(run, tmp_path, seed):
    """Whatever is missing, and however the table is saved."""
    random = np.random.default_rng(seed)
    rows = pd.read_csv(SAVED / "command-rows.csv").sample(6, replace=True, random_state=seed)
    hidden = random.random(rows.shape) < random.choice([0, 0.3, 0.7])
    hidden[random.choice(6, random.integers(1, 4))] = True
    hidden[-1, 0] &= seed % 6 != 5  # a sheet cannot show that it ends in an empty row
    rows = rows.reset_index(drop=True).mask(hidden)
    path = tmp_path / f"rows.{['csv', 'csv', 'txt', 'csv.gz', 'parquet', 'xlsx'][seed % 6]}"
    if path.suffix == ".parquet":
        rows.to_parquet(path)
    elif path.suffix == ".xlsx":
        rows.to_excel(path, index=False)
    else:
        separator, gap = random.choice([",", ";", "\t"]), random.choice(["", "NA", "?"])
        rows.to_csv(path, sep=separator, na_rep=gap, index=False)

    status, printed, said = run("predict", SAVED / "command-model.qjax", path)
    assert status == 0, said
    expected = qjax.analysis.TableModel.load(SAVED / "command-model.qjax").predict(rows)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed)), expected, atol=1e-6)


def test_damaged_compiled_code_is_replaced(tmp_path):
    script = """
from qjax.cli._cache import kept_compiled_code
with kept_compiled_code():
    import jax, pathlib, sys
    for _ in range(2):
        for entry in pathlib.Path(sys.argv[1]).glob("*-cache"):
            entry.write_bytes(entry.read_bytes()[:20])
        jax.clear_caches()
        jax.jit(jax.numpy.cos)(0.0)
"""
    settings = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    settings["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    command = [sys.executable, "-c", script, tmp_path]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, check=True)
    sizes = [entry.stat().st_size for entry in tmp_path.glob("*-cache")]
    assert b"cache entry" not in done.stderr and sizes and min(sizes) > 20


def test_the_cache_keeps_what_was_used_last(monkeypatch, tmp_path):
    (folder := tmp_path / "compiled").mkdir()
    for age in range(4):
        (entry := folder / f"{age}-cache").write_bytes(bytes(10))
        os.utime(entry, (100 - age, 100 - age))
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr(_cache, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(_cache, "_MOST_BYTES", 25)
    with _cache.kept_compiled_code():
        pass
    assert sorted(entry.name for entry in folder.iterdir()) == ["0-cache", "1-cache"]


def test_a_real_backend_is_not_used_without_consent(run, monkeypatch):
    pytest.importorskip("qiskit_ibm_runtime")
    arguments = [
        "cluster",
        "iris",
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
        (["select", "iris", "--threshold", "0.2"], "does not apply"),
        (["select", "iris", "--method", "paper", "--alpha", "0.2"], "does not apply"),
        (["select", "iris", "--sheet", "Data"], "does not apply"),
        (["select", "iris", "--ignore", "target"], "is the target"),
        (["select", "iris", "--groups", "0", "--keep", "0"], "cannot be kept"),
        (["select", "iris", "--select", "5"], "5 columns of 4"),
        (["cluster", "iris", "--coreset-size", "80"], "80"),
        (["predict", __file__, "iris"], "not a qjax file"),
    ],
)
def test_user_errors_are_one_line(run, arguments, message):
    status, printed, said = run(*arguments)
    assert (status, printed) == (1, "") and message in said.splitlines()[-1]


def test_an_interrupt_prints_no_traceback(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(qjax.LightConeSelector, "fit", interrupt)
    status, _, said = run("select", "iris")
    assert status == 130 and said.endswith("interrupted.\n")


def test_help_loads_no_jax():
    command = [sys.executable, "-X", "importtime", "-m", "qjax", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "select" in done.stdout and " jax" not in done.stderr and "pandas" not in done.stderr
