"""Wide circuits and long tables. Each job runs in a process of its own, for its peak memory."""

import contextlib
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.svm import SVC

import qjax
from benchmarks.harness import ON_CPU, Options, Tables, alone, measure, time_once
from benchmarks.steps import problem, qjax_step
from qjax.cli import main


def exact_step(n_qubits: int, n_rows: int) -> dict:
    kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits, 3))
    timing = measure(qjax_step(kernel, problem(kernel, n_rows)), min_runs=1 if ON_CPU else 5)
    row = {"qubits": n_qubits, "rows": n_rows, "alignment": float(timing.value[0])}
    return row | {"seconds": timing.seconds, "compile s": timing.compile_seconds}


def select_command(n_columns: int, n_rows: int) -> dict:
    table = np.random.default_rng(0).standard_normal((n_rows, n_columns + 1), np.float32)
    table[:, -1] = table[:, 7] * table[:, 60] + table[:, 31] > 0
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as out:
        np.save(path := Path(folder, "table.npy"), table)
        del table
        _, seconds = time_once(lambda: main(["select", str(path), "--target", "-1", "--json"]))
    selected = " ".join(json.loads(out.getvalue())["selected"])
    return {"columns": n_columns, "rows": n_rows, "seconds": seconds, "selected": selected}


def fit_classifier(name: str, n_rows: int) -> dict:
    x, y = make_classification(n_rows + 5000, 50, n_informative=15, flip_y=0.05, random_state=0)
    x /= x.std(axis=0)
    model = qjax.LightConeClassifier(random_state=0) if name == "qjax" else SVC()
    _, seconds = time_once(lambda: model.fit(x[:n_rows], y[:n_rows]))
    return {"model": name, "seconds": seconds, "accuracy": model.score(x[n_rows:], y[n_rows:])}


def run(options: Options) -> Tables:
    n_qubits, n_rows = (100, 10_000) if options.quick else (1000, 100_000)
    steps = [alone(exact_step, n_qubits, rows) for rows in (n_rows // 10, n_rows)]
    yield "Exact PQK step: depth 3, centred, value and gradient", pd.DataFrame(steps)
    if ON_CPU:  # the rest is mostly work for the host
        selection = alone(select_command, n_qubits, n_rows)
        yield "qjax select, where x7, x31 and x60 matter", pd.DataFrame([selection])
        fits = [alone(fit_classifier, "qjax", n_rows)]
        svc = alone(fit_classifier, "one RBF SVC", n_rows, timeout=2 * fits[0]["seconds"])
        fits.append({"model": "one RBF SVC"} | svc)
        yield f"Fitting {n_rows:,} rows of 50 columns", pd.DataFrame(fits)
