"""The two papers' circuits under ibmq_rome's recorded noise. No real device is used."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.svm import SVC

import qjax
from benchmarks.harness import Options, Tables, installed
from qjax import clustering, interop, qaoa

SIZE, SHOTS = 5, 8192
NOISELESS, NETWORK, ROUTED = "noiseless", "SWAP network", "Qiskit's routing"


def run(options: Options) -> Tables:
    if not installed("qiskit_ibm_runtime"):
        return
    device, seeds = interop.Device("fake_rome"), range(2 if options.quick else 10)
    trials = [qaoa_trial(device, seed) for seed in seeds]
    plot(*trials[0]).savefig(options.out / "hardware.png", dpi=150)
    rows = pd.DataFrame([row for trial in trials for row in summarise(*trial)])
    means = rows.groupby("run", sort=False).mean().reset_index()
    yield f"QAOA, m = {SIZE}, order 0, p = 1: means over {len(trials)} coresets", means
    parities = [parity_trial(device, seed) for seed in seeds[:5]]
    yield "Parity, pruned to its top cone", pd.DataFrame(parities)


def qaoa_trial(device: Any, seed: int) -> tuple[list[int], dict, dict]:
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


def parity_trial(device: Any, seed: int, shots: int = 256) -> dict:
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
