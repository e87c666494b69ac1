"""QAOA speed in single precision: states, batches and sparse graphs; the clusterer's rows."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import networkx as nx
import numpy as np
import pandas as pd

from benchmarks import families
from benchmarks.harness import Options, Tables, installed, measure, measure_in_turns, time_once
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
    yield "A batch of problems: vmap and a Python loop", batches(*(8, 10) if options.quick else ())
    yield "Sparse graphs on light cones", light_cones(options.quick)
    yield (
        "Depth 1 on 3-regular graphs",
        depth_one([100] if options.quick else [10**3, 10**4, 10**5]),
    )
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
        turns = 2 if n_qubits > 20 else 3
        ours, timings = measure(call, min_runs=turns), {}
        for name, calls in peer_calls.items():
            if work in calls:
                timings[name] = theirs = measure(calls[work], min_runs=turns)
                tolerance = 2e-3 * np.abs(theirs.value).max()
                np.testing.assert_allclose(ours.value, theirs.value, atol=tolerance, err_msg=name)
        row = {"work": work, "qjax ms": 1e3 * ours.seconds, "compile s": ours.compile_seconds}
        row |= {f"{name} ms": 1e3 * timing.seconds for name, timing in timings.items()}
        faster = min(timings.values(), key=lambda timing: timing.seconds, default=None)
        yield row | (ours.lead_over(faster) if faster else {})


def batches(n_problems: int = 256, n_qubits: int = 14) -> pd.DataFrame:
    couplings = np.triu(np.random.default_rng(0).normal(size=(n_problems, n_qubits, n_qubits)), 1)
    couplings, angles = couplings.astype(np.float32), random_instance(n_qubits, DEPTH)[1]

    def energy(angles: jax.Array, couplings: jax.Array) -> jax.Array:
        return qaoa.expectation(qaoa.Ising(couplings), *angles)

    def in_a_loop(function: Callable) -> list[jax.Array]:
        return [function(angles, one) for one in couplings]

    rows = []
    for work, function in [("energy", jax.jit(energy)), ("gradient", jax.jit(jax.grad(energy)))]:
        at_once = partial(jax.jit(jax.vmap(function, (None, 0))), angles, couplings)
        batch, loop = measure_in_turns([at_once, partial(in_a_loop, function)])
        np.testing.assert_allclose(batch.value, loop.value, atol=1e-3)
        rows.append([work, n_problems, n_qubits, 1e3 * batch.seconds, 1e3 * loop.seconds])
    return pd.DataFrame(rows, columns=["work", "problems", "qubits", "vmap ms", "loop ms"])


def weighted(graph: nx.Graph) -> nx.Graph:
    weights = np.random.default_rng(0).uniform(0.5, 1.5, graph.number_of_edges())
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    return graph


def value_and_gradient(problem: qaoa.Problem, angles: np.ndarray) -> tuple[jax.Array, jax.Array]:
    return jax.value_and_grad(lambda angles: qaoa.expectation(problem, *angles))(angles)


def light_cones(quick: bool = False, with_peer: bool = True) -> pd.DataFrame:
    """qjax gives the value and the gradient, and quimb only the value."""
    graphs = {
        "3-regular": (nx.random_regular_graph(3, 1000, seed=0), 2),
        "heavy-hex": (nx.Graph(families.heavy_hex(156)), 4),
    }
    rows = []
    for name, (graph, depth) in ({"ring": (nx.cycle_graph(40), 2)} if quick else graphs).items():
        graph, angles = weighted(graph), random_instance(2, depth)[1]
        ours = measure(partial(value_and_gradient, qaoa.maxcut(graph), angles))
        row = {"graph": name, "qubits": len(graph), "p": depth}
        row |= {"first s": ours.seconds + ours.compile_seconds, "warm s": ours.seconds}
        if with_peer and installed("quimb"):
            quimb_cut(weighted(nx.cycle_graph(4)), angles)  # compiles its helpers
            value, row["quimb s"] = time_once(partial(quimb_cut, graph, angles))
            np.testing.assert_allclose(ours.value[0], value, rtol=1e-4)
        rows.append(row)
    return pd.DataFrame(rows)


def quimb_cut(graph: nx.Graph, angles: np.ndarray) -> float:
    """The expected cut, edge by edge. quimb is handed only the gates that can reach each edge."""
    import quimb
    from quimb.tensor import Circuit

    zz, depth, total = quimb.pauli("Z") & quimb.pauli("Z"), angles.shape[1], 0.0
    for first, second, weight in graph.edges(data="weight"):
        shells = itertools.islice(nx.bfs_layers(graph, [first, second]), depth + 1)
        distance = {node: steps for steps, shell in enumerate(shells) for node in shell}
        wire = {node: number for number, node in enumerate(distance)}
        circuit = Circuit(len(wire))
        for qubit in wire.values():
            circuit.h(qubit)
        for layer, (gamma, beta) in enumerate(angles.T.tolist()):
            reached = [node for node in distance if distance[node] < depth - layer]
            for u, v, strength in graph.edges(reached, data="weight"):
                circuit.rzz(-gamma * strength, wire[u], wire[v])
            for node in reached:
                circuit.rx(2 * beta, wire[node])
        where = wire[first], wire[second]
        correlation = circuit.local_expectation(zz, where, optimize="greedy", dtype="complex64")
        total += weight * (1 - correlation.real) / 2
    return total


def depth_one(sizes: Sequence[int] = (10**3, 10**4, 10**5)) -> pd.DataFrame:
    rows, angles = [], random_instance(2, 1)[1]
    for n_nodes in sizes:
        problem = qaoa.maxcut(weighted(nx.random_regular_graph(3, n_nodes, seed=0)))
        timing = measure(partial(value_and_gradient, problem, angles))
        rows.append([n_nodes, 1e3 * timing.seconds, timing.compile_seconds])
    return pd.DataFrame(rows, columns=["nodes", "value and gradient, ms", "compile s"])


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
