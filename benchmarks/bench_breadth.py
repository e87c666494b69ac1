"""Every public function, estimator and command: the first call and later ones, small and large."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

import qjax
from benchmarks.harness import Options, Tables, time_once
from qjax import qaoa

Calls = Iterator[tuple[str, Callable[[], Any]]]
SIZES = {"small": (6, 100), "large": (25, 3001)}  # columns, rows
KEY = jax.random.key(0)


def library_calls(x: np.ndarray, y: np.ndarray, folder: Path) -> Calls:
    n, numbers = x.shape[1], x[:, 0] * x[:, 1]
    circuit, narrow = qjax.brickwork(n, 2), qjax.brickwork(min(n, 11), 2, n_features=n)
    kernel, params = qjax.ProjectedKernel(circuit), circuit.init(KEY)
    yield "statevector (at most 11 qubits)", partial(qjax.statevector, narrow, narrow.init(KEY), x)
    yield "reduced_states", partial(qjax.reduced_states, circuit, params, x, (0, 1))
    yield "expectation", partial(qjax.expectation, circuit, params, x, "Z0 X3")
    for function in (qjax.features, qjax.gram, qjax.gaussian_gram):
        yield function.__name__, partial(function, kernel, params, x)
    yield "gram, QFK", partial(qjax.gram, qjax.FisherKernel(circuit), params, x)
    yield "gram, fidelity", partial(qjax.gram, qjax.FidelityKernel(narrow), narrow.init(KEY), x)
    yield (
        "gram, noisy",
        partial(qjax.gram, qjax.NoisyProjectedKernel(circuit, damping=0.01), params, x),
    )
    yield (
        "sample_bloch_vectors",
        partial(qjax.sample_bloch_vectors, kernel, params, x, key=KEY, shots=1000),
    )
    for function in (qjax.alignment, qjax.term_alignments, qjax.solve_weights):
        yield function.__name__, partial(function, kernel, params, x, y)
    one_round = {"key": KEY, "steps": 100, "max_rounds": 1, "progress": False}
    yield "train, 100 steps", (train := partial(qjax.train, kernel, x, y, **one_round))
    yield "prune", partial(qjax.prune, fit := train(), top=2)
    yield "cone_importance", partial(qjax.cone_importance, kernel, fit.weights)
    yield "reorder, 3 x 100 steps", partial(qjax.reorder, kernel, x, y, **one_round)
    yield "screen", partial(qjax.screen, x, y)
    explicit = {"observable": "Z0", "key": KEY, "progress": False}
    yield "train_explicit", partial(qjax.train_explicit, circuit, x, y, **explicit)
    yield "quantumness", partial(qjax.quantumness, x, y, key=KEY)
    yield "LightConeSelector.fit", partial(qjax.LightConeSelector(random_state=0).fit, x, y)
    yield (
        "LightConeClassifier.fit",
        partial((model := qjax.LightConeClassifier(random_state=0)).fit, x, y),
    )
    yield "LightConeClassifier.predict", partial(model.predict, x)
    yield "LightConeRegressor.fit", partial(qjax.LightConeRegressor(random_state=0).fit, x, numbers)
    yield "save", partial(qjax.save, model, folder / "model.qjax")
    yield "load", partial(qjax.load, folder / "model.qjax")
    yield "CoresetKMeans.fit", partial(qjax.CoresetKMeans(random_state=0).fit, x)
    problem = qaoa.Ising(np.cov(x[:, :17].T))
    yield "qaoa.optimize (at most 17 qubits)", partial(qaoa.optimize, problem, 4)
    yield "qaoa.brute_force", partial(qaoa.brute_force, qaoa.Ising(np.cov(x.T)))


def command_calls(x: np.ndarray, y: np.ndarray, folder: Path) -> Calls:
    def command(*arguments: Any) -> Callable[[], Any]:
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "cache")}
        words = [sys.executable, "-m", "qjax", *map(str, arguments)]
        return partial(subprocess.run, words, env=environment, capture_output=True, check=True)

    table = pd.DataFrame(x).add_prefix("c").assign(target=y)
    table.to_csv(path := folder / "table.csv", index=False)
    yield "qjax --help", command("--help")
    yield "qjax select", command("select", path)
    yield "qjax cluster --out", command("cluster", path, "--out", folder / "out", "--overwrite")
    yield "qjax predict", command("predict", folder / "out", path)


def run(options: Options) -> Tables:
    rows: dict[str, dict[str, float]] = {}
    for size, (n_columns, n_rows) in list(SIZES.items())[: 1 if options.quick else None]:
        x = np.random.default_rng(0).normal(size=(n_rows, n_columns))
        y = np.sign(x[:, 0] * x[:, 1] + x[:, 2] / 2)
        with tempfile.TemporaryDirectory() as folder:
            for calls in (library_calls, command_calls):
                for name, call in calls(x, y, Path(folder)):
                    for when in ("first", "again"):
                        rows.setdefault(name, {})[f"{size}, {when}"] = time_once(call)[1]
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("call").reset_index()
    yield f"Seconds; columns and rows are {SIZES}", table
