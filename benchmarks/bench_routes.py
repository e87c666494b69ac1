"""The first call and later ones, on the circuits that researchers bring.

Each first call is planning, compiling and running, in a fresh process with no compile cache.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
import psutil

import qjax
from benchmarks import families as f
from benchmarks import peers
from benchmarks.harness import Options, Tables, alone, installed, measure, time_once
from benchmarks.steps import problem, qjax_step

ROWS = 100
Build = Callable[[], qjax.Circuit]

SMALL: dict[str, Build] = {
    "Heisenberg chain, 7 qubits, 5 steps": partial(f.heisenberg, 7, 5),
    "Heisenberg chain, 12 qubits, 14 steps": partial(f.heisenberg, 12, 14),
    "IQPEmbedding twice, 12 qubits": partial(f.iqp, 12, 2),
    "zz_feature_map, 12 qubits": partial(f.qiskit_feature_map, "zz_feature_map", 12),
    "500 random gates, 12 qubits": partial(f.random_gates, 12, 500),
    "5,000 random gates, 4 qubits": partial(f.random_gates, 4, 5000),
}
LINES: dict[str, Build] = {
    f"{name}, {n:,} qubits": build
    for n in (100, 1000)
    for name, build in {
        "efficient_su2": partial(f.qiskit_ansatz, "efficient_su2", n),
        "real_amplitudes": partial(f.qiskit_ansatz, "real_amplitudes", n),
        **{
            f"linear {name}": partial(f.qiskit_feature_map, name, n, entanglement="linear")
            for name in ("zz_feature_map", "pauli_feature_map")
        },
    }.items()
}
GRAPHS: dict[str, Build] = {
    **{
        f"heavy-hex, {n} qubits, {rounds} rounds": partial(f.on_graph, f.heavy_hex(n), rounds)
        for n, rounds in [(127, 2), (127, 3), (156, 3)]
    },
    **{
        f"{name}, 2 layers, {n} qubits": partial(f.pennylane_layers, name, n, 2)
        for name in ("BasicEntanglerLayers", "StronglyEntanglingLayers")
        for n in (30, 60)
    },
    **{f"IQPEmbedding once, {n} qubits": partial(f.iqp, n, 1) for n in (30, 60)},
    "circular efficient_su2 once, 60 qubits": partial(
        f.qiskit_ansatz, "efficient_su2", 60, entanglement="circular", reps=1
    ),
    "star, 200 qubits, 2 rounds": partial(f.on_graph, f.star(200), 2),
    "10 x 10 grid, 2 rounds": partial(f.on_graph, f.grid(10), 2),
}


def first_and_warm(build: Build, kind: type, what: str, n_rows: int = ROWS) -> dict[str, Any]:
    kernel = kind(build())
    params, x, _ = arguments = problem(kernel, n_rows)
    calls = {
        "step": qjax_step(kernel, arguments),
        "Gram": partial(qjax.gram, kernel, params, x),
        "features": partial(qjax.features, kernel, params, x),
    }
    timing = measure(calls[what])
    row = {f"first {what} s": timing.compile_seconds + timing.seconds}
    return row | {f"warm {what} ms": 1e3 * timing.seconds, "route": kernel.route(n_rows).name}


def _row(name: str, *arguments: Any) -> dict[str, Any]:
    return {"circuit": name} | alone(first_and_warm, *arguments)


def small_circuits() -> pd.DataFrame:
    rows = []
    for name, build in SMALL.items():
        row = _row(name, build, qjax.ProjectedKernel, "step")
        for label, kind in [("projected", qjax.ProjectedKernel), ("fidelity", qjax.FidelityKernel)]:
            row[f"first {label} Gram s"] = alone(first_and_warm, build, kind, "Gram")[
                "first Gram s"
            ]
        rows.append(row)
    return pd.DataFrame(rows)


def steps(circuits: dict[str, Build]) -> pd.DataFrame:
    return pd.DataFrame(_row(*pair, qjax.ProjectedKernel, "step") for pair in circuits.items())


def other_sizes() -> pd.DataFrame:
    projected = qjax.ProjectedKernel
    return pd.DataFrame(
        _row(*case)
        for case in [
            (
                "two CX ladders, 100 qubits, 1,024 rows",
                partial(f.ladder, 100, 2),
                projected,
                "step",
                1024,
            ),
            (
                "heavy-hex, 2 rounds, 128 rows",
                GRAPHS["heavy-hex, 127 qubits, 2 rounds"],
                projected,
                "step",
                128,
            ),
            (
                "Fisher, 4 qubits, depth 20",
                partial(qjax.brickwork, 4, 20),
                qjax.FisherKernel,
                "step",
            ),
        ]
    )


def kicked_ising() -> dict[str, float]:
    kernel = qjax.ProjectedKernel(f.kicked_ising())
    features, seconds = time_once(lambda: qjax.features(kernel, {}, [[np.pi / 4]]))
    mean = float(np.sqrt(2) * np.mean(features[0, 3::4]))
    return {"first call s": seconds, "mean Z": f"{mean:.6f}", "published": "0.452804"}


def beside_aer() -> dict[str, float]:
    circuit = f.qiskit_feature_map("zz_feature_map", 60, False, reps=6, entanglement="pairwise")
    kernel = qjax.ProjectedKernel(circuit, identity=False)
    params, x, _ = problem(kernel, ROWS)
    timing = measure(partial(qjax.features, kernel, params, x))
    theirs, seconds = time_once(lambda: peers.aer_bloch_vectors(circuit, np.asarray(x[:4])))
    np.testing.assert_allclose(np.sqrt(2) * timing.value[:4], theirs, atol=2e-4)
    row = {"first call s": timing.compile_seconds + timing.seconds}
    row |= {"qjax ms a row": 1e3 * timing.seconds / ROWS, "Aer ms a row": 1e3 * seconds / 4}
    return row | {"times as fast": row["Aer ms a row"] / row["qjax ms a row"]}


def refusal() -> dict[str, Any]:
    circuit = f.qiskit_feature_map("zz_feature_map", 60, False, reps=24, entanglement="pairwise")
    start = time.perf_counter()
    try:
        return {"route": qjax.estimate(qjax.ProjectedKernel(circuit)).route}
    except ValueError as error:
        return {"refused after s": time.perf_counter() - start, "message": str(error)[:130]}


def many_tables(count: int) -> pd.DataFrame:
    """Fits on tables of new shapes, each followed by a fit on another table of that shape."""
    random, rows, maps = np.random.default_rng(0), [], Path("/proc/self/maps")
    for number in range(count):
        shape = int(random.integers(40, 400)), int(random.integers(3, 21))
        row = {"fits": f"{number // 20 * 20 + 1:3} to {number // 20 * 20 + 20:3}"}
        for label in ("new shape s", "known shape s")[: 1 + (number % 4 == 0)]:
            x = random.normal(size=shape)
            model = qjax.LightConeClassifier(random_state=0, progress=False)
            row[label] = time_once(partial(model.fit, x, x[:, 0] * x[:, 1] > 0))[1]
        row["GB"] = psutil.Process().memory_info().rss / 1e9
        rows.append(row | {"memory maps": maps.read_text().count("\n") if maps.exists() else None})
    table = pd.DataFrame(rows)
    table["new over known"] = table["new shape s"] / table["known shape s"]
    return table.groupby("fits").median().reset_index()


def run(options: Options) -> Tables:
    yield "Ladders, heavy-hex and a deep Fisher kernel", other_sizes()
    yield "IBM's kicked Ising model on 127 qubits", pd.DataFrame([alone(kicked_ising)])
    if options.quick or not (installed("qiskit_aer") and installed("pennylane")):
        return
    yield f"Deep circuits on few qubits, {ROWS} rows", small_circuits()
    yield f"Qiskit's library on a line, {ROWS} rows", steps(LINES)
    yield f"Graphs and rings, {ROWS} rows", steps(GRAPHS)
    yield "Pairwise zz_feature_map, 60 qubits, 6 times", pd.DataFrame([alone(beside_aer)])
    yield "The same, 24 times", pd.DataFrame([alone(refusal)])
    jax.clear_caches()
    yield "200 classifier fits in one process; medians", many_tables(200)
