"""Every experiment of Suzuki, Sakuma and Kawaguchi, on 5 data seeds x 5 starts.

Their settings: 80 training and 80 test rows, depth 3, uncentred alignment, Adam at 0.01 for 500
steps a round, uniform starting weights, angles uniform on a full turn. They give no input scale;
it is held at π/2 for ±1 inputs and at 1 for standardised ones.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import qjax
from benchmarks.harness import Options, Tables, map_over_cores

ROWS = 80
SETTINGS: dict[str, Any] = {"centered": False, "train_scales": False, "progress": False}
ROUNDS = {qjax.ProjectedKernel: 10, qjax.FisherKernel: 2}  # the QFK's are ten times as dear
KERNELS = {"PQK": qjax.ProjectedKernel, "QFK": qjax.FisherKernel}
PUBLISHED = {
    "parity(1,2)": (0.605, 0.987),
    "parity(1,2), top cone only": (0.600, 0.983),
    "parity(1,5), unsorted": (-0.015, -0.033),
    "parity(1,5), last sort": (0.560, 0.987),
    "parity(1,5), best order": (0.560, 0.987),
    "parity(1,5), screened": (0.560, 0.987),
    "breast cancer, unsorted": (0.366, 0.719),
    "breast cancer, last sort": (0.377, 0.726),
    "breast cancer, best order": (0.377, 0.726),
}
PUBLISHED_SETS = {"PQK": "x1 x2 x3 x8", "QFK": "x1 x2"}


def parts(x: Any, y: np.ndarray) -> list[tuple[Any, np.ndarray]]:
    """Training and test rows, and as many again on which to choose an order."""
    return [(x[at : at + ROWS], y[at : at + ROWS]) for at in range(0, len(y), ROWS)]


def parity(seed: int, columns: tuple[int, int]) -> list:
    return parts(*qjax.datasets.parity(jax.random.key(seed), 3 * ROWS, columns=columns))


def breast_cancer(seed: int) -> list:
    x, y = load_breast_cancer(return_X_y=True)
    rows = np.random.default_rng(seed).permutation(len(x))[: 3 * ROWS]
    return parts(scale(x[:, :12])[rows], 2.0 * y[rows] - 1)


def held_out_alignment(fit: qjax.Fit, x: np.ndarray, y: np.ndarray) -> float:
    options = {"weights": fit.weights, "centered": False}
    return float(qjax.alignment(fit.kernel, fit.params, fit.inputs(x), y, **options))


def classical_runs(kind: Any, seed: int, key: jax.Array) -> Iterator[tuple[str, qjax.Fit, Any]]:
    kernel = kind(qjax.brickwork(8, 3))
    settings = SETTINGS | {"max_rounds": ROUNDS[kind]}
    options = settings | {"key": key, "start": kernel.init(key, scale=np.pi / 2)}
    training, test, _ = parity(seed, (0, 1))
    yield "parity(1,2)", (fit := qjax.train(kernel, *training, **options)), test
    yield "parity(1,2), top cone only", qjax.prune(fit, top=1), test

    (x, y), test, choice = parity(seed, (0, 4))
    order = qjax.screen(x, y).order
    fit = qjax.train(kernel, x[:, order], y, **options)
    yield "parity(1,5), screened", replace(fit, columns=tuple(order)), test
    orderings = {"parity(1,5)": (qjax.reorder(kernel, x, y, held_out=choice, **options), test)}

    training, test, choice = breast_cancer(seed)
    kernel = kind(qjax.brickwork(12, 3))
    ordering = qjax.reorder(kernel, *training, key=key, held_out=choice, **settings)
    for task, (found, rows) in (orderings | {"breast cancer": (ordering, test)}).items():
        yield f"{task}, unsorted", found.fits[0], rows
        yield f"{task}, last sort", found.fits[-1], rows
        yield f"{task}, best order", found.best, rows


def one_run(kind: Any, seed_and_start: tuple[int, int]) -> tuple[dict[str, float], np.ndarray]:
    """Each task's test alignment, and the importances on parity(1,2)."""
    seed, start = seed_and_start
    runs = list(classical_runs(kind, seed, jax.random.key(100 * seed + start)))
    scores = {task: held_out_alignment(fit, *test) for task, fit, test in runs}
    print(f"{kind.__name__}, data seed {seed}, start {start} is done.", file=sys.stderr)
    first = runs[0][1]
    return scores, qjax.cone_importance(first.kernel, first.weights)


def classical_data(count: int) -> Tables:
    rows, sets = [], []
    for index, (name, kind) in enumerate(KERNELS.items()):
        results = map_over_cores(partial(one_run, kind), np.ndindex(count, count))
        scores, importances = pd.DataFrame([r[0] for r in results]), [r[1] for r in results]
        for task, published in PUBLISHED.items():
            values = np.array(scores[task])
            reached = f"{np.sum(values >= published[index])} of {len(values)}"
            spread = {"mean": values.mean(), "sd": values.std(), "lowest": values.min()}
            row = {"task": task, "kernel": name, "paper": published[index]}
            rows.append(row | spread | {"runs that reach the paper": reached})
        same = Counter(map(over_threshold, importances))[PUBLISHED_SETS[name]]
        ours = over_threshold(np.mean(importances, axis=0))
        sets.append({"kernel": name, "paper": PUBLISHED_SETS[name], "qjax": ours, "runs": same})
    yield "Test alignment", pd.DataFrame(rows)
    yield "parity(1,2): mean importance over 0.1, and runs with the paper's set", pd.DataFrame(sets)


def over_threshold(importance: np.ndarray) -> str:
    return " ".join(f"x{column + 1}" for column in np.flatnonzero(importance > 0.1))


def term_accuracy(kernel: Any, params: Any, term: int, training: tuple, test: tuple) -> float:
    inputs = [
        qjax.features(kernel, params, x)[:, 4 * term : 4 * term + 4] for x, _ in (training, test)
    ]
    return SVC(kernel="linear", C=100).fit(inputs[0], training[1]).score(inputs[1], test[1])


def quantum_runs(kernel: Any, training: tuple, test: tuple, keys: Any) -> Iterator[dict]:
    fits = qjax.sweep(kernel, *training, keys=keys, **SETTINGS)
    for key, fit in zip(keys, fits, strict=True):
        top, start = int(fit.shares.argmax()), kernel.init(key)
        best_untrained = int(qjax.term_alignments(kernel, start, *training).argmax())
        yield {
            "cone": kernel.cones[top].qubits,
            "trained": term_accuracy(kernel, fit.params, top, training, test),
            "untrained": term_accuracy(kernel, start, best_untrained, training, test),
        }


def quantum_data(count: int) -> Tables:
    def summary(make: Any, n_qubits: int, depth: int) -> tuple[dict, pd.DataFrame]:
        kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits, depth, n_features=0))
        runs = []
        for key in map(jax.random.key, range(count)):
            runs += quantum_runs(kernel, *parts(*make(key)[:2]), jax.random.split(key, count))
        table = pd.DataFrame(runs)
        medians = {"median": table.trained.median(), "sd": table.trained.std()}
        medians |= {"lowest": table.trained.min(), "untrained median": table.untrained.median()}
        return {"qubits": n_qubits, "depth": depth} | medians, table

    scrambled = []
    for n_qubits, depth in [(n, depth) for n in (8, 12) for depth in (1, 2, 3)]:
        make = partial(
            qjax.datasets.scrambled_states, n_rows=2 * ROWS, n_qubits=n_qubits, depth=depth
        )
        row, table = summary(make, n_qubits, depth)
        hits = sum(n_qubits // 2 in cone for cone in table.cone)
        scrambled.append(row | {"top cone holds the key qubit": f"{hits} of {len(table)}"})
    yield "Scrambled states: held-out accuracy of the top term", pd.DataFrame(scrambled)
    chain, _ = summary(partial(qjax.datasets.cluster_ising, n_rows=2 * ROWS, n_qubits=10), 10, 2)
    yield "Cluster-Ising phases: held-out accuracy of the top term", pd.DataFrame([chain])


def run(options: Options) -> Tables:
    count = 1 if options.quick else 5
    yield from classical_data(count)
    yield from quantum_data(count)
