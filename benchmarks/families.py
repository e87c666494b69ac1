"""The circuits that researchers bring. Library circuits are imported from Qiskit and PennyLane.

A feature map with nothing to train gets a trainable RY on each qubit in front, so that a gradient
passes through all of it. An ansatz with no data gets RY(column) on each qubit in front.
"""

from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np

import qjax
from qjax import Circuit, Gate, column, parameter
from qjax.circuits import GATES

Edges = list[tuple[int, int]]


def _encoding(n: int) -> Circuit:
    return Circuit(n, [Gate("ry", q, column(q)) for q in range(n)])


def trainable_turns(n: int) -> Circuit:
    return Circuit(n, [Gate("ry", q, parameter(q)) for q in range(n)])


def heisenberg(n: int, steps: int) -> Circuit:
    """Bowles et al.'s chain, with the data in RXX, RYY and RZZ, after a turn of each qubit."""
    gates = [
        Gate(name, (q, q + 1), column(q) * (1 / steps))
        for _ in range(steps)
        for q in range(n - 1)
        for name in ("rxx", "ryy", "rzz")
    ]
    return trainable_turns(n).then(Circuit(n, gates, n))


def random_gates(n: int, n_gates: int, seed: int = 0) -> Circuit:
    """Any gate on any wires. A third of the angles are data, and the rest are trained."""
    random, numbers, gates = np.random.default_rng(seed), count(), []
    names = [name for name in GATES if name not in ("sx", "sxdg", "ch", "rzx", "cp", "sdg", "tdg")]
    for name in random.choice(names, n_gates - n):
        angle = None
        if GATES[name].generator:
            angle = (
                column(random.integers(n)) if random.random() < 1 / 3 else parameter(next(numbers))
            )
        gates.append(Gate(str(name), random.choice(n, GATES[name].n_wires, replace=False), angle))
    return _encoding(n).then(Circuit(n, gates))


def ladder(n: int, layers: int, closed: bool = False) -> Circuit:
    """Data, RY, RZ and a ladder of CXs, in each layer."""
    numbers, gates = count(), []
    for _ in range(layers):
        gates += [Gate("rx", q, column(q)) for q in range(n)]
        gates += [
            Gate(name, q, parameter(next(numbers))) for name in ("ry", "rz") for q in range(n)
        ]
        gates += [Gate("cx", (q, (q + 1) % n)) for q in range(n - 1 + closed)]
    return Circuit(n, gates)


def on_graph(edges: Edges, rounds: int) -> Circuit:
    """Data, RY, RZ and a CZ on every edge, in each round; then a last RY."""
    n, numbers, gates = 1 + int(np.max(edges)), count(), []
    for _ in range(rounds):
        gates += [Gate("rx", q, column(q)) for q in range(n)]
        gates += [
            Gate(name, q, parameter(next(numbers))) for name in ("ry", "rz") for q in range(n)
        ]
        gates += [Gate("cz", edge) for edge in edges]
    return Circuit(n, gates).then(trainable_turns(n))


def heavy_hex(n: int) -> Edges:
    """IBM's coupling graph of 127 or of 156 qubits: rows of qubits, joined at every fourth."""
    width, n_rows, first_link = {127: (15, 7, 0), 156: (16, 8, 3)}[n]
    numbers, edges = count(), []
    above: dict[int, int] = {}
    for row in range(n_rows):
        places: Iterable[int] = range(width)
        if n == 127:  # two corners are missing
            places = range(row == n_rows - 1, width - (row == 0))
        qubits = {place: next(numbers) for place in places}
        edges += [(qubits[at - 1], qubit) for at, qubit in qubits.items() if at - 1 in qubits]
        edges += [(link, qubits[at]) for at, link in above.items()]
        starts = range((first_link + 2 * row) % 4, width, 4) if row < n_rows - 1 else ()
        above = {at: next(numbers) for at in starts}
        edges += [(qubits[at], link) for at, link in above.items()]
    return edges


def grid(side: int) -> Edges:
    across = [(q, q + 1) for q in range(side**2) if (q + 1) % side]
    return across + [(q, q + side) for q in range(side**2 - side)]


def star(n: int) -> Edges:
    return [(n // 2, q) for q in range(n) if q != n // 2]


def kicked_ising(steps: int = 5) -> Circuit:
    """IBM's experiment on 127 qubits; the one column is the angle of the kicks."""
    layer = [Gate("rx", q, column(0)) for q in range(127)]
    layer += [Gate("rzz", edge, -np.pi / 2) for edge in heavy_hex(127)]
    return Circuit(127, layer * steps)


def qiskit_ansatz(name: str, n: int, **options: Any) -> Circuit:
    from qiskit.circuit import library

    theirs = getattr(library, name)(n, **options)
    return _encoding(n).then(qjax.interop.from_qiskit(theirs, data=[]))


def qiskit_feature_map(name: str, n: int, trainable: bool = True, **options: Any) -> Circuit:
    from qiskit.circuit import library

    theirs = getattr(library, name)(n, **options)
    circuit = qjax.interop.from_qiskit(theirs, data=list(theirs.parameters))
    return trainable_turns(n).then(circuit) if trainable else circuit


def pennylane_layers(name: str, n: int, layers: int) -> Circuit:
    import pennylane as qml

    template = getattr(qml, name)

    def function(x: Any, weights: Any) -> None:
        qml.AngleEmbedding(x, range(n))
        template(weights, range(n))

    return qjax.interop.from_pennylane(
        function, data={"x": n}, trained={"weights": template.shape(layers, n)}
    )


def iqp(n: int, repeats: int) -> Circuit:
    import pennylane as qml

    def function(x: Any, weights: Any) -> None:
        qml.AngleEmbedding(weights, range(n), rotation="Y")
        qml.IQPEmbedding(x, range(n), n_repeats=repeats)

    return qjax.interop.from_pennylane(function, data={"x": n}, trained={"weights": n})


def cutn_qsvm(n: int) -> Circuit:
    gates = [Gate("h", q) for q in range(n)]
    gates += [Gate(name, q, column(q)) for name in ("rz", "ry") for q in range(n)]
    gates += [Gate("cx", (q, q + 1)) for q in range(n - 1)]
    return Circuit(n, gates + [Gate("rz", q, column(q)) for q in range(n)])


def metcalf(n: int, gamma: float = 0.1) -> Circuit:
    layer = [Gate("rz", q, 2 * gamma * column(q)) for q in range(n)]
    for q in range(n - 1):
        angle = np.pi * gamma**2 * (1 - column(q)) * (1 - column(q + 1))
        layer.append(Gate("rxx", (q, q + 1), angle))
    return Circuit(n, [Gate("h", q) for q in range(n)] + 2 * layer)
