"""What a peer's user runs: a 1,000 x 1,000 Gram matrix, and an SVM fitted on it.

All run qjax's brickwork of 8 qubits and depth 3, in float64, with fixed angles.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd
from sklearn.svm import SVC

import qjax
from benchmarks.harness import Options, Tables, installed, measure, time_once

Gram = Callable[[np.ndarray], Any]
GAMMA = 0.25
PEER_SECONDS = 10


def squlearn_grams(circuit: qjax.Circuit, params: Any) -> Iterator[tuple[str, Gram]]:
    from squlearn import Executor
    from squlearn.encoding_circuit import QiskitEncodingCircuit
    from squlearn.kernel import ProjectedQuantumKernel

    def gram(executor: str, x: np.ndarray) -> np.ndarray:
        encoding = QiskitEncodingCircuit(qjax.interop.to_qiskit(circuit, params))
        return ProjectedQuantumKernel(encoding, Executor(executor), gamma=GAMMA).evaluate(x)

    for executor in filter(installed, ("pennylane", "qulacs")):
        yield f"sQUlearn on {executor}", partial(gram, executor)


def qiskit_gram(circuit: qjax.Circuit, params: Any, x: np.ndarray) -> np.ndarray:
    from qiskit_machine_learning.kernels import FidelityStatevectorKernel

    feature_map = qjax.interop.to_qiskit(circuit, params)
    return FidelityStatevectorKernel(feature_map=feature_map, enforce_psd=False).evaluate(x)


def pennylane_gram(circuit: qjax.Circuit, params: Any, x: np.ndarray) -> np.ndarray:
    """All states in one broadcast run: far quicker than `qml.kernels`, with a circuit a pair."""
    import pennylane as qml

    @qml.qnode(qml.device("default.qubit"), diff_method=None)
    def states() -> Any:
        angles, scales = np.asarray(params["angles"]), np.asarray(params["scales"])
        qjax.interop.pennylane_function(circuit)(x, angles, scales)
        return qml.state()

    vectors = states()
    return abs(vectors.conj() @ vectors.T) ** 2


def compare(kind: str, ours: Gram, name: str, theirs: Gram, x: np.ndarray, y: np.ndarray) -> dict:
    """A peer's time is its best call of those that fit a budget, so that no warm-up counts."""

    def fit(matrix: Any) -> None:
        SVC(kernel="precomputed").fit(np.asarray(matrix), y)

    own, own_fit = measure(lambda: ours(x)), measure(lambda: fit(ours(x)))
    times: list[float] = []
    while sum(times) < PEER_SECONDS:
        matrix, seconds = time_once(lambda: theirs(x))
        times.append(seconds)
    np.testing.assert_allclose(own.value, matrix, atol=1e-6)
    return {
        "kernel": kind,
        "peer": name,
        "qjax ms": 1e3 * own.seconds,
        "compile s": own.compile_seconds,
        "peer ms": 1e3 * min(times),
        "times as fast": min(times) / own.seconds,
        "with the SVM": (min(times) + measure(lambda: fit(matrix)).seconds) / own_fit.seconds,
    }


def run(options: Options) -> Tables:
    x = np.random.default_rng(0).normal(size=(100 if options.quick else 1000, 8))
    y, circuit, rows = x[:, 0] * x[:, 1] > 0, qjax.brickwork(8, 3), []
    with jax.enable_x64(True):
        params = circuit.init(jax.random.key(0))
        # sQUlearn's distance is between Bloch vectors, which are √2 times qjax's features.
        projected = partial(
            qjax.gaussian_gram, qjax.ProjectedKernel(circuit), params, gamma=16 * GAMMA
        )
        for name, gram in squlearn_grams(circuit, params) if installed("squlearn") else ():
            rows.append(compare("projected", projected, name, gram, x, y))
        fidelity = partial(qjax.gram, qjax.FidelityKernel(circuit), params)
        for name, theirs in (
            ("qiskit_machine_learning", qiskit_gram),
            ("pennylane", pennylane_gram),
        ):
            if installed(name):
                rows.append(
                    compare("fidelity", fidelity, name, partial(theirs, circuit, params), x, y)
                )
    yield f"Gram matrix of {len(x)} rows", pd.DataFrame(rows)
