"""Backends, under IBM devices' recorded noise, and imports. No real device is used."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.svm import SVC

import qjax
from benchmarks.harness import Options, Tables, installed, time_once
from qjax import clustering, interop, qaoa

SIZE, SHOTS = 5, 8192
NOISELESS, NETWORK, ROUTED = "noiseless", "SWAP network", "Qiskit's routing"


def run(options: Options) -> Tables:
    if not installed("qiskit_ibm_runtime"):
        return
    n_seeds = 2 if options.quick else 10
    yield f"QAOA, m = {SIZE}, order 0, p = 1: {n_seeds} coresets", paper(n_seeds, options.out)
    yield f"Hit rate on fake_sherbrooke: {n_seeds} coresets of iris", hit_rates(n_seeds)
    yield "Parity, pruned to its top cone", parities(min(n_seeds, 5))
    yield "Two-qubit gates of a depth-2 brickwork on fake_sherbrooke", rings()
    yield "Seconds on fake backends, with the backend's set-up", backend_times()
    yield "Seconds to import a circuit", import_times(100 if options.quick else 1000)


def paper(n_seeds: int, out: Path) -> pd.DataFrame:
    device = interop.Device("fake_rome")
    trials = [qaoa_trial(device, seed) for seed in range(n_seeds)]
    plot(*trials[0]).savefig(out / "hardware.png", dpi=150)
    rows = pd.DataFrame([row for trial in trials for row in summarise(*trial)])
    return with_errors(rows, ["run"])


def with_errors(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Means, and the standard errors of those that vary."""
    groups = rows.groupby(keys, sort=False)
    errors = groups.sem().loc[:, lambda table: table.max() > 1e-12]
    return groups.mean().join(errors.add_suffix(" ±")).reset_index()


def hit_rates(n_seeds: int) -> pd.DataFrame:
    """How often a shot gives the best cut of a coreset's order-0 problem."""
    device, x, rows = interop.Device("fake_sherbrooke"), load_iris().data, []
    for (size, depth), seed in product([(5, 1), (5, 4), (8, 1), (8, 4), (10, 1)], range(n_seeds)):
        coreset_key, shot_key = jax.random.split(jax.random.key(seed))
        coreset = clustering.build_coreset(x, size, key=coreset_key)
        problem = clustering.hamiltonian(coreset.standardized(), 0)
        angles, best = qaoa.optimize(problem, depth), qaoa.brute_force(problem)
        bits = interop.qaoa_sampler(device, key=shot_key)(
            problem, angles.gammas, angles.betas, 1024
        )
        exact = qaoa.probabilities(problem, angles.gammas, angles.betas).reshape([2] * size)
        rows.append(
            {
                "qubits": size,
                "depth": depth,
                "gates": interop.qaoa_cost(device, size, depth=depth, shots=1).two_qubit_gates,
                "measured": np.mean((bits == best).all(1) | (bits != best).all(1)),
                "noiseless": 2 * float(exact[tuple(best)]),
                "uniform": 2 / 2**size,
            }
        )
    return with_errors(pd.DataFrame(rows), ["qubits", "depth"])


def parities(n_seeds: int) -> pd.DataFrame:
    device = interop.Device("fake_rome")
    return pd.DataFrame([parity_trial(device, seed) for seed in range(n_seeds)])


def rings() -> pd.DataFrame:
    """The whole circuit at once, as a real device runs it."""
    device = interop.Device("fake_sherbrooke")

    def gates(n_qubits: int, ring: bool) -> int:
        circuit = interop.to_qiskit(qjax.brickwork(n_qubits, 2, ring=ring))
        return device.cost(circuit, 1).two_qubit_gates

    rows = [(size, gates(size, False), gates(size, True)) for size in (8, 12, 16, 20, 30)]
    return pd.DataFrame(rows, columns=["qubits", "open chain", "ring"])


def backend_times() -> pd.DataFrame:
    iris, kernel = load_iris().data, qjax.ProjectedKernel(qjax.brickwork(30, 2))
    params, x = kernel.init(jax.random.key(0)), np.random.default_rng(0).normal(size=(10, 30))
    calls = {
        f"CoresetKMeans(3) on iris, {name}": partial(
            qjax.CoresetKMeans(3, backend=name, random_state=0).fit, iris
        )
        for name in ("fake_sherbrooke", "fake_rome")
    }
    calls["Bloch vectors of 30 qubits, 10 rows, fake_sherbrooke"] = partial(
        interop.measure_bloch_vectors, kernel, params, x, "fake_sherbrooke"
    )
    rows = [(name, time_once(call)[1]) for name, call in calls.items()]
    return pd.DataFrame(rows, columns=["call", "seconds"])


def import_times(n_qubits: int) -> pd.DataFrame:
    """Qiskit's library at `n_qubits`, with linear entanglement, and PennyLane's at 60."""
    from qiskit.circuit import library

    sources = {
        "efficient_su2": library.efficient_su2(n_qubits),
        "real_amplitudes": library.real_amplitudes(n_qubits),
        "zz_feature_map": library.zz_feature_map(n_qubits, entanglement="linear"),
        "pauli_feature_map": library.pauli_feature_map(
            n_qubits, entanglement="linear", paulis=["Z", "XX", "YY"]
        ),
    }
    calls = {name: partial(interop.from_qiskit, given, data=[]) for name, given in sources.items()}
    if installed("pennylane"):
        import pennylane as qml

        for template, shape in [
            (qml.BasicEntanglerLayers, (3, 60)),
            (qml.StronglyEntanglingLayers, (3, 60, 3)),
            (qml.IQPEmbedding, 60),
        ]:
            calls[template.__name__] = partial(
                interop.from_pennylane, lambda x, t=template: t(x, range(60)), data={"x": shape}
            )
    timed = {name: time_once(call) for name, call in calls.items()}
    rows = [(name, c.n_qubits, len(c.gates), seconds) for name, (c, seconds) in timed.items()]
    return pd.DataFrame(rows, columns=["circuit", "qubits", "gates", "seconds"])


def qaoa_trial(device: interop.Device, seed: int) -> tuple[list[int], dict, dict]:
    """The best partition's two outcomes; each run's distribution; and its CNOTs."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(1000, 4)) + 3 * random.integers(2, size=(1000, 1))
    coreset_key, *shot_keys = jax.random.split(jax.random.key(seed), 3)
    coreset = clustering.build_coreset(x, SIZE, key=coreset_key, method="sensitivity")
    problem = clustering.hamiltonian(coreset.standardized(), 0)
    angles = qaoa.optimize(problem, 1, optimizer="nelder-mead")
    outcomes = {NOISELESS: np.asarray(qaoa.probabilities(problem, angles.gammas, angles.betas))}
    place_values, cnots = 1 << np.arange(SIZE)[::-1], {}
    for name, key in zip((NETWORK, ROUTED), shot_keys, strict=True):
        network = name == NETWORK
        circuit = interop.qaoa_to_qiskit(problem, angles.gammas, angles.betas, swap_network=network)
        bits = device.sample(circuit, SHOTS, on_line=network, key=key)[0]
        outcomes[name] = np.bincount(bits @ place_values, minlength=2**SIZE) / SHOTS
        cnots[name] = device.cost(circuit, SHOTS, on_line=network).two_qubit_gates
    best = qaoa.brute_force(problem)
    return [best @ place_values, (1 - best) @ place_values], outcomes, cnots


def summarise(best: list[int], outcomes: dict, cnots: dict) -> Iterator[dict]:
    for name, shares in outcomes.items():
        yield {
            "run": name,
            "CNOTs": cnots.get(name),
            "P(best partition)": shares[best].sum(),
            "uniform": 2 / 2**SIZE,
            "best is the mode": shares.argmax() in best,
        }


def plot(best: list[int], outcomes: dict, cnots: dict) -> Figure:
    figure = Figure(figsize=(9, 6), layout="constrained")
    labels = [f"{index:0{SIZE}b}" for index in range(2**SIZE)]
    colors = ["tab:orange" if index in best else "tab:blue" for index in range(2**SIZE)]
    axes = figure.subplots(len(outcomes), sharex=True, sharey=True)
    for ax, (name, shares) in zip(axes, outcomes.items(), strict=True):
        ax.bar(labels, shares, color=colors)
        ax.axhline(2**-SIZE, color="gray", linestyle="--", linewidth=1)
        gates = f", {cnots[name]} CNOTs" if name in cnots else ""
        ax.set_title(f"{name}{gates}: P(best partition) = {shares[best].sum():.3f}", loc="left")
        ax.set_ylabel("probability")
    axes[-1].tick_params(axis="x", rotation=90)
    axes[-1].set_xlabel("outcome (orange: the best partition; dashed: uniform)")
    figure.suptitle("Depth-1 QAOA on a coreset of five points, with FakeRomeV2's noise")
    return figure


def parity_trial(device: interop.Device, seed: int, shots: int = 256) -> dict:
    data_key, train_key, shot_key = jax.random.split(jax.random.key(seed), 3)
    x, y = qjax.datasets.parity(data_key, 160)
    kernel = qjax.ProjectedKernel(qjax.brickwork(8, 2))
    small = qjax.prune(qjax.train(kernel, x[:80], y[:80], key=train_key, progress=False), top=1)
    work = small.kernel, small.params, small.inputs(x), device
    vectors = interop.measure_bloch_vectors(*work, shots=shots, key=shot_key)
    train = qjax.bloch_gram(small.kernel, vectors[:80], shots=shots, repair=True)
    test = qjax.bloch_gram(small.kernel, vectors[80:], vectors[:80], shots=shots)
    cost = interop.bloch_cost(*work, shots=shots)
    return {
        "seed": seed,
        "qubits": small.counts["qubits"],
        "circuits": cost.circuits,
        "CNOTs": cost.two_qubit_gates,
        "test accuracy": SVC(kernel="precomputed").fit(train, y[:80]).score(test, y[80:]),
    }
