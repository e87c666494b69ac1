"""Fidelity kernels on hundreds of qubits, beside hand-written NumPy, quimb and Aer."""

from functools import partial
from typing import Any

import jax
import numpy as np
import optax
import pandas as pd

import qjax
from benchmarks import families, peers
from benchmarks.harness import Options, Tables, alone, installed, measure_in_turns, time_once


def images(n_rows: int, n_columns: int) -> np.ndarray:
    """Rows close enough together that their fidelities are far from 0, and so can be compared."""
    random = np.random.default_rng(0)
    return np.float32(random.random(n_columns) + 0.03 * random.normal(size=(n_rows, n_columns)))


def cutn_qsvm(n_qubits: int, n_rows: int) -> pd.DataFrame:
    circuit, x = families.cutn_qsvm(n_qubits), images(n_rows, n_qubits)
    gram = partial(qjax.gram, qjax.FidelityKernel(circuit), {}, x)
    ours, by_hand = measure_in_turns([gram, partial(peers.numpy_cutn_qsvm, x)], turns=2)
    agree = partial(np.testing.assert_allclose, rtol=2e-3)
    agree(by_hand.value, ours.value)
    seconds = {"qjax, first call": ours.seconds + ours.compile_seconds, "qjax": ours.seconds}
    seconds["NumPy, written for this circuit"] = by_hand.seconds
    pairs = n_rows * (n_rows - 1) / 2
    if installed("quimb"):
        peers.quimb_fidelities(peers.quimb_states(circuit, x[:2]))  # it compiles on first use
        states, making = time_once(lambda: peers.quimb_states(circuit, x[:12]))
        _, planning = time_once(lambda: peers.quimb_fidelities(states[:1]))
        matrix, comparing = time_once(lambda: peers.quimb_fidelities(states))
        agree(matrix, ours.value[:12, :12])
        seconds["quimb, from 12 rows"] = making / 12 * n_rows + (comparing - planning) / 66 * pairs
    if installed("qiskit_aer"):
        matrix, running = time_once(lambda: peers.aer_fidelities(circuit, x[:8]))
        agree(matrix, ours.value[:8, :8])
        seconds["Aer's MPS, from 8 rows"] = running / 28 * pairs
    table = pd.DataFrame({"method": list(seconds), "seconds": list(seconds.values())})
    return table.assign(**{"over qjax": table.seconds / ours.seconds})


def metcalf(n_qubits: int, n_rows: int) -> dict[str, Any]:
    kernel = qjax.FidelityKernel(families.metcalf(n_qubits))
    x = np.random.default_rng(0).uniform(0, 2, (n_rows, n_qubits))
    matrix, seconds = time_once(lambda: qjax.gram(kernel, {}, x))
    error = float(abs(np.diagonal(np.asarray(matrix)) - 1).max())
    return {"qubits": n_qubits, "rows": n_rows, "seconds": seconds, "diagonal's error": error}


def training(seed: int, n_qubits: int = 100) -> dict[str, float]:
    """Four of the columns carry the label. Training must shrink the others' scales."""
    gates = [qjax.Gate("ry", q, qjax.scale(q) * qjax.column(q)) for q in range(n_qubits)]
    gates += [qjax.Gate("cx", (q, q + 1)) for q in range(n_qubits - 1)]
    gates += [qjax.Gate("rx", q, qjax.scale(q) * qjax.column(q)) for q in range(n_qubits)]
    kernel, key = qjax.FidelityKernel(qjax.Circuit(n_qubits, gates)), jax.random.key(seed)
    x = np.random.default_rng(seed).normal(size=(400, n_qubits))
    y = np.sign(x[:, 10:14].sum(axis=1))
    starts = [kernel.init(key, scale=scale) for scale in (0.01, 0.03, 0.1, 0.3)]
    held_out = partial(qjax.alignment, kernel, x=x[200:], y=y[200:])
    train = partial(qjax.train, kernel, x[:200], y[:200], key=key, start=starts[1])
    fit, seconds = time_once(lambda: train(steps=100, max_rounds=1, optimizer=optax.adam(0.05)))
    untrained = max(float(held_out(start)) for start in starts)
    return {"best untrained": untrained, "trained": float(held_out(fit.params)), "seconds": seconds}


def run(options: Options) -> Tables:
    n_qubits, n_rows = (100, 200) if options.quick else (784, 1000)
    yield f"cuTN-QSVM's circuit, {n_qubits} qubits, {n_rows} rows", cutn_qsvm(n_qubits, n_rows)
    yield (
        "Held-out alignment on 100 qubits",
        pd.DataFrame(map(training, range(1 if options.quick else 3))),
    )
    yield (
        "Metcalf et al.'s circuit",
        pd.DataFrame([alone(metcalf, 165, 400 if options.quick else 6400)]),
    )
