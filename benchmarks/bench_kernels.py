"""One alignment value and gradient, beside TensorCircuit-NG and PennyLane."""

from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy.stats import gmean

import qjax
from benchmarks import peers
from benchmarks.harness import Options, Tables, installed, measure_in_turns
from benchmarks.steps import beside, problem, step_of

PROJECTED_SIZES = [(8, 3, 80), (12, 3, 80), (32, 3, 2048), (16, 5, 256), (100, 3, 10240)]
FISHER_SIZES = [(8, 3, 80), (16, 3, 512)]
ROUND = 500  # the default number of steps


def against_cones(kind: Any, baseline: Any, sizes: list) -> pd.DataFrame:
    rows = []
    for n, depth, n_rows in sizes:
        peer = baseline(n, depth) if installed("tensorcircuit") else None
        row = beside(kind(qjax.brickwork(n, depth)), n_rows, peer)
        rows.append({"qubits, depth, rows": f"{n}, {depth}, {n_rows}"} | row)
    return pd.DataFrame(rows)


def sparse_training(n: int, depth: int, n_rows: int) -> dict[str, Any]:
    """A step of `train` once the weights are sparse: a round, less a round with no steps."""
    kernel, key = qjax.FisherKernel(qjax.brickwork(n, depth)), jax.random.key(0)
    _, x, y = arguments = problem(kernel, n_rows)
    train = partial(qjax.train, kernel, x, y, key=key, max_rounds=1, progress=False)
    fit = train(steps=100)
    calls = [lambda steps=steps: train(start=fit, steps=steps).params for steps in (0, ROUND)]
    if installed("tensorcircuit"):
        calls.append(step_of(peers.tensorcircuit_fisher(n, depth), arguments))
    no_steps, whole, *peer = measure_in_turns(calls)
    seconds = (whole.seconds - no_steps.seconds) / ROUND
    row = {"qubits, depth, rows": f"{n}, {depth}, {n_rows}", "terms": kernel.n_terms}
    row |= {"with weight": np.count_nonzero(fit.weights), "qjax ms": 1e3 * seconds}
    for baseline in peer:
        row |= {"peer ms": 1e3 * baseline.seconds, "times as fast": baseline.seconds / seconds}
    return row


def run(options: Options) -> Tables:
    count = 1 if options.quick else None
    projected = against_cones(
        qjax.ProjectedKernel, peers.tensorcircuit_projected, PROJECTED_SIZES[:count]
    )
    yield "PQK beside hand-cut TensorCircuit-NG cones", projected
    if "times as fast" in projected:
        yield "Geometric mean", pd.DataFrame({"times": [gmean(projected["times as fast"])]})
    fisher = against_cones(qjax.FisherKernel, peers.tensorcircuit_fisher, FISHER_SIZES[:count])
    yield "QFK, all terms, beside the same", fisher
    sparse = [sparse_training(*size) for size in FISHER_SIZES[:count]]
    yield "QFK training step with sparse weights", pd.DataFrame(sparse)
    if installed("pennylane") and not options.quick:
        if jax.__version_info__ >= (0, 11):
            print("Skipping pennylane: its QNodes do not jit on this JAX.")
        else:
            circuit = qjax.brickwork(8, 3)
            row = beside(qjax.ProjectedKernel(circuit), 80, peers.pennylane_projected(circuit))
            yield "PQK at 8, 3, 80 beside jitted PennyLane", pd.DataFrame([row])
    widths = [
        {"qubits": n} | beside(qjax.ProjectedKernel(qjax.brickwork(n, 3)), 80, None)
        for n in (20, 200)
    ]
    yield "Compile time and width, depth 3, 80 rows", pd.DataFrame(widths)
