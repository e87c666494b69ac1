"""QAOA speed beside lightning.qubit and Aer, in single precision; the clusterer's row scaling."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd

from benchmarks.harness import Options, Tables, installed, measure, time_once
from qjax import CoresetKMeans, clustering, qaoa

DEPTH = 4
Calls = dict[str, Callable[[], Any]]  # for "energy" and "gradient"


def run(options: Options) -> Tables:
    peers = {}
    if installed("pennylane_lightning"):
        peers["lightning.qubit"] = lightning_calls
    if installed("qiskit_aer"):
        peers["Aer"] = aer_calls
    for n_qubits in [12] if options.quick else [16, 20, 24]:
        title = f"QAOA on a complete graph of {n_qubits} qubits, p = {DEPTH}"
        yield title, pd.DataFrame(against_peers(n_qubits, peers))
    yield "CoresetKMeans by rows, 16 columns", row_scaling(10_000 if options.quick else 100_000)
    if jax.default_backend() == "gpu" and not options.quick:
        yield "Large problems", large_problems()


def random_instance(n_qubits: int, depth: int) -> tuple[qaoa.Ising, np.ndarray]:
    random = np.random.default_rng(n_qubits)
    couplings = np.triu(random.normal(size=(n_qubits, n_qubits)), 1) / np.sqrt(n_qubits)
    return qaoa.Ising(couplings), random.uniform(0.1, 0.5, (2, depth)).astype(np.float32)


def edges(problem: qaoa.Ising) -> list[tuple[tuple[int, int], float]]:
    pairs = itertools.combinations(range(problem.n_qubits), 2)
    return [(pair, float(problem.couplings[pair])) for pair in pairs]


def qjax_calls(problem: qaoa.Ising, angles: np.ndarray) -> Calls:
    """The problem is an argument, so every call also builds its diagonal."""
    gradient = jax.jit(jax.grad(lambda angles, problem: qaoa.expectation(problem, *angles)))
    return {
        "energy": partial(qaoa.expectation, problem, *angles),
        "gradient": partial(gradient, angles, problem),
    }


def lightning_calls(problem: qaoa.Ising, angles: np.ndarray) -> Calls:
    """Tapes run straight on the device, which spares them the overhead of a QNode."""
    import pennylane as qml

    wires, terms = range(problem.n_qubits), edges(problem)
    gates, slopes = [qml.Hadamard(wire) for wire in wires], []
    for gamma, beta in angles.T.tolist():
        gates += [qml.IsingZZ(2 * gamma * weight, pair) for pair, weight in terms]
        gates += [qml.RX(2 * beta, wire) for wire in wires]
        slopes += [2 * weight for _, weight in terms] + [2.0] * len(wires)
    observable = qml.Hamiltonian(
        [weight for _, weight in terms], [qml.Z(i) @ qml.Z(j) for (i, j), _ in terms]
    )
    tape = qml.tape.QuantumScript(
        gates, [qml.expval(observable)], trainable_params=range(len(slopes))
    )
    device = qml.device("lightning.qubit", wires=wires, c_dtype=np.complex64)

    def gradient() -> np.ndarray:
        by_gate = (np.ravel(device.compute_derivatives(tape)) * slopes).reshape(angles.shape[1], -1)
        return np.stack([by_gate[:, : len(terms)].sum(1), by_gate[:, len(terms) :].sum(1)])

    return {"energy": partial(device.execute, tape), "gradient": gradient}


def aer_calls(problem: qaoa.Ising, angles: np.ndarray) -> Calls:
    """Aer has no adjoint gradient; any other costs it at least one energy per angle."""
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp
    from qiskit_aer import AerSimulator

    qubits, terms = range(problem.n_qubits), edges(problem)
    circuit = QuantumCircuit(len(qubits))
    circuit.h(qubits)
    for gamma, beta in angles.T.tolist():
        for pair, weight in terms:
            circuit.rzz(2 * gamma * weight, *pair)
        circuit.rx(2 * beta, qubits)
    observable = SparsePauliOp.from_sparse_list([("ZZ", *term) for term in terms], len(qubits))
    circuit.save_expectation_value(observable, qubits)
    simulator = AerSimulator(method="statevector", precision="single")
    return {"energy": lambda: simulator.run(circuit, shots=1).result().data()["expectation_value"]}


def against_peers(n_qubits: int, peers: dict[str, Callable[..., Calls]]) -> Iterator[dict]:
    instance = random_instance(n_qubits, DEPTH)
    peer_calls = {name: calls(*instance) for name, calls in peers.items()}
    for work, call in qjax_calls(*instance).items():
        ours, seconds = measure(call), {}
        for name, calls in peer_calls.items():
            if work in calls:
                theirs = measure(calls[work], min_runs=1 if n_qubits > 20 else 3)
                tolerance = 2e-3 * np.abs(theirs.value).max()
                np.testing.assert_allclose(ours.value, theirs.value, atol=tolerance, err_msg=name)
                seconds[name] = theirs.seconds
        yield {
            "work": work,
            "qjax ms": 1e3 * ours.seconds,
            "compile s": ours.compile_seconds,
            **{f"{name} ms": 1e3 * value for name, value in seconds.items()},
            "times the faster peer": min(seconds.values(), default=np.nan) / ours.seconds,
        }


def row_scaling(fewest_rows: int) -> pd.DataFrame:
    random, rows = np.random.default_rng(0), []
    for n_rows in fewest_rows * np.array([1, 10]):
        x = random.normal(size=(n_rows, 16)) + 3 * random.integers(2, size=(n_rows, 1))
        timing = measure(partial(CoresetKMeans(random_state=0).fit, x))
        rows.append({"rows": n_rows, "fit s": timing.seconds, "compile s": timing.compile_seconds})
    table = pd.DataFrame(rows)
    return table.assign(growth=table["fit s"] / table["fit s"][0])


def large_problems(
    energy_qubits: int = 26, gradient_qubits: int = 30, search_points: int = 40
) -> pd.DataFrame:
    rows = []
    for work, n_qubits in [("energy", energy_qubits), ("gradient", gradient_qubits)]:
        problem, angles = random_instance(n_qubits, depth=6)
        calls = qjax_calls(problem, angles)
        timing = measure(calls[work])
        if work == "gradient":
            check_slope(problem, angles, np.asarray(timing.value))
        rows.append([f"{work}, p = 6", n_qubits, timing.seconds, timing.compile_seconds])

    # On a line the best partition is a threshold, which checks the search at any size.
    line = np.sort(np.random.default_rng(0).normal(size=search_points))
    coreset = clustering.Coreset(line, np.ones(search_points))
    bits, seconds = time_once(partial(clustering.best_partition, coreset))
    best = clustering.energies(coreset, line > line[:, None]).max()
    np.testing.assert_allclose(clustering.energies(coreset, bits), best, rtol=1e-5)
    rows.append(["brute force, compile included", search_points, seconds, np.nan])
    return pd.DataFrame(rows, columns=["work", "qubits", "seconds", "compile s"])


def check_slope(
    problem: qaoa.Ising, angles: np.ndarray, gradient: np.ndarray, step: float = 3e-3
) -> None:
    """No peer reaches this size, so a finite difference along the gradient vouches for it."""
    steepness = np.linalg.norm(gradient)
    shift = step * gradient / steepness
    above, below = (float(qaoa.expectation(problem, *a)) for a in (angles + shift, angles - shift))
    np.testing.assert_allclose((above - below) / (2 * step), steepness, rtol=0.02)
