"""A call of every public function, estimator and command, on a table `x`, `y`."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

import qjax
from benchmarks.harness import installed
from qjax import clustering, datasets, interop, plots, qaoa, tables

Call = tuple[str, Callable[[], Any]]
Calls = Iterator[Call]
KEY = jax.random.key(0)
MOST_REGISTER_QUBITS, MOST_QAOA_QUBITS = 11, 17


def call(function: Callable, *args: Any, note: str = "", **options: Any) -> Call:
    name = function.__name__
    if owner := getattr(function, "__self__", None):
        name = f"{getattr(owner, '__name__', type(owner).__name__)}.{name}"
    elif not hasattr(qjax, name) or getattr(qjax, name) is not function:
        name = f"{function.__module__.split('.')[1]}.{name}"
    return f"{name}, {note}" if note else name, partial(function, *args, **options)


def ising(x: np.ndarray) -> qaoa.Ising:
    return qaoa.Ising(np.triu(np.cov(x.T), 1))


def simulation(x: np.ndarray, y: np.ndarray, folder: Path) -> Calls:
    n = x.shape[1]
    yield call(qjax.brickwork, n, 2)
    circuit = qjax.brickwork(n, 2)
    narrow = qjax.brickwork(min(n, MOST_REGISTER_QUBITS), 2, n_features=n)
    kernel, params = qjax.ProjectedKernel(circuit), circuit.init(KEY)
    yield call(qjax.estimate, kernel, len(x))
    yield call(qjax.light_cone, circuit, 0)
    yield call(qjax.statevector, narrow, narrow.init(KEY), x)
    yield call(qjax.reduced_states, circuit, params, x, (0, 1))
    yield call(qjax.expectation, circuit, params, x, "Z0 X3")
    for function in (qjax.features, qjax.gram, qjax.gaussian_gram):
        yield call(function, kernel, params, x)
    yield call(qjax.gram, qjax.FisherKernel(circuit), params, x, note="QFK")
    yield call(qjax.gram, qjax.FidelityKernel(narrow), narrow.init(KEY), x, note="fidelity")
    yield call(qjax.gram, qjax.NoisyProjectedKernel(circuit, damping=0.01), params, x, note="noisy")
    yield (shots := call(qjax.sample_bloch_vectors, kernel, params, x, key=KEY))
    yield call(qjax.bloch_gram, kernel, shots[1](), shots=1024)
    yield call(qjax.encode_labels, y)
    for function in (qjax.alignment, qjax.term_alignments, qjax.solve_weights):
        yield call(function, kernel, params, x, y)


def training(x: np.ndarray, y: np.ndarray, folder: Path) -> Calls:
    kernel = qjax.ProjectedKernel(circuit := qjax.brickwork(x.shape[1], 2))
    one_round = {"steps": 100, "max_rounds": 1, "progress": False, "note": "100 steps"}
    yield (train := call(qjax.train, kernel, x, y, key=KEY, **one_round))
    yield call(qjax.sweep, kernel, x, y, keys=jax.random.split(KEY, 4), **one_round)
    yield call(qjax.reorder, kernel, x, y, key=KEY, **one_round)
    yield call(qjax.train_explicit, circuit, x, y, observable="Z0", key=KEY, progress=False)
    yield call(qjax.prune, fit := train[1](), top=2)
    for function in (qjax.cone_importance, qjax.qubit_importance):
        yield call(function, kernel, fit.weights)
    yield call(qjax.screen, x, y)
    yield call(qjax.quantumness, x, y, key=KEY)
    yield call(qjax.geometric_difference, x @ x.T, qjax.gram(kernel, fit.params, x))
    yield call(plots.circuit, circuit)
    yield call(plots.pruned_circuit, qjax.prune(fit, top=2))
    yield call(plots.importances, qjax.cone_importance(kernel, fit.weights))
    for function in (plots.term_weights, plots.training_curve):
        yield call(function, fit)
    yield call(plots.class_histograms, x, y)


def estimators(x: np.ndarray, y: np.ndarray, folder: Path) -> Calls:
    for kind, target, use in (
        (qjax.LightConeSelector, y, "transform"),
        (qjax.LightConeFeatures, y, "transform"),
        (qjax.LightConeRegressor, x[:, 0] * x[:, 1], "predict"),
        (qjax.CoresetKMeans, None, "predict"),
        (qjax.LightConeClassifier, y, "predict"),
    ):
        yield call((model := kind(random_state=0)).fit, x, target)
        yield call(getattr(model, use), x)
    yield call(model.predict, x[:-7], note="other rows")
    yield call(qjax.save, model, path := folder / "model.qjax")
    for function in (qjax.load, qjax.load_metadata):
        yield call(function, path)


def cuts(x: np.ndarray, y: np.ndarray, folder: Path) -> Calls:
    size = min(x.shape[1], MOST_QAOA_QUBITS)
    problem, angles = ising(x[:, :size]), np.full((2, 4), 0.3)
    for function in (qaoa.state, qaoa.probabilities, qaoa.expectation):
        yield call(function, problem, *angles)
    yield call(qaoa.sample, problem, *angles, 1024, key=KEY)
    yield call(qaoa.optimize, problem, 4)
    yield call(qaoa.landscape, problem, *np.linspace(0, [1, 1], 41).T)
    yield call(qaoa.brute_force, ising(x))
    yield (build := call(clustering.build_coreset, x, size, key=KEY))
    coreset = build[1]()
    for function in (clustering.hamiltonian, clustering.diagonal, clustering.pauli_terms):
        yield call(function, coreset, 2)
    yield call(clustering.best_partition, coreset)
    yield call(clustering.dinkelbach, coreset, qaoa.brute_force)
    yield (split := call(clustering.split_coreset, coreset, key=KEY))
    yield call(clustering.bisect, x, 3, key=KEY)
    yield call(clustering.assign, x, x[:3])
    yield call(plots.coreset_cut, x, split[1]())
    yield call(plots.outcome_histogram, split[1]())
    yield call(plots.qaoa_landscape, problem)
    yield call(plots.cost_bars, {"first": 1.1, "second": 1.2})


def exchange(x: np.ndarray, y: np.ndarray, folder: Path) -> Calls:
    params = (circuit := qjax.brickwork(x.shape[1], 2)).init(KEY)
    if installed("pennylane"):
        yield (export := call(interop.to_pennylane, circuit, params, x[0]))
        yield call(interop.from_pennylane, export[1]())
    if installed("qiskit_ibm_runtime"):
        yield call(interop.to_qasm3, circuit, params)
        yield (export := call(interop.to_qiskit, circuit))
        yield call(interop.from_qiskit, export[1](), data="x")
        problem = ising(x)
        yield call(interop.qaoa_to_qiskit, problem, [0.3], [0.3])
        kernel, device = qjax.ProjectedKernel(circuit, [0]), interop.Device("fake_rome")
        for function in (interop.bloch_cost, interop.measure_bloch_vectors):
            yield call(function, kernel, params, x[: len(x) // 30], device, note="1 row in 30")


def data(x: np.ndarray, y: np.ndarray, folder: Path) -> Calls:
    for function in (datasets.parity, datasets.rare_clusters):
        yield call(function, KEY, len(x), n_features=x.shape[1])
    for function in (datasets.scrambled_states, datasets.cluster_ising):
        yield call(function, KEY, len(x), n_qubits=min(x.shape[1], MOST_REGISTER_QUBITS))
    states = datasets.scrambled_states(
        KEY, len(x) // 10, n_qubits=min(x.shape[1], MOST_REGISTER_QUBITS)
    )[0]
    yield (draw := call(qjax.sample_shadows, states, key=KEY, snapshots=50, note="1 row in 10"))
    yield call(qjax.shadow_gram, qjax.States.shadows(*draw[1]()), note="1 row in 10")
    table = pd.DataFrame(x).add_prefix("c").assign(target=y)
    yield call(tables.write_csv, table, path := folder / "table.csv")
    yield call(tables.read_table, path)
    yield call(tables.split_target, table, "target")
    yield call(tables.Coding.learn, table)
    yield call(tables.Coding.learn(table).apply, table)

    def command(name: str, *arguments: Any) -> Call:
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / name)}
        words = [sys.executable, "-m", "qjax", name.split()[0], *map(str, arguments)]
        options = {"env": environment, "capture_output": True, "check": True}
        return f"qjax {name}", partial(subprocess.run, words, **options)

    yield command("--help")
    for name in ("cluster", "select"):
        yield command(name, path)
        yield command(f"{name} --out", path, "--out", folder / "out", "--overwrite")
    yield command("predict", folder / "out", path)


GROUPS = (simulation, training, estimators, cuts, exchange, data)
