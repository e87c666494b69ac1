"""Whether the speed holds on circuits other than the default brickwork."""

import pandas as pd
from scipy.stats import gmean

import qjax
from benchmarks import families, peers
from benchmarks.harness import Options, Tables, installed, measure_in_turns
from benchmarks.steps import beside, problem, qjax_step
from qjax import Circuit, Gate, brickwork, column, parameter

ROWS = 1000


def imported(circuit: Circuit) -> Circuit:
    """The same gates after a trip through Qiskit, which reorders and renumbers them."""
    from qiskit import QuantumCircuit
    from qiskit.circuit import ParameterVector
    from qiskit.converters import circuit_to_dag, dag_to_circuit

    sizes = {
        "column": circuit.n_features,
        "parameter": circuit.n_parameters,
        "scale": circuit.n_scales,
    }
    symbols = {kind: ParameterVector(kind, size) for kind, size in sizes.items()}
    theirs = QuantumCircuit(circuit.n_qubits)
    for gate in circuit.gates:
        angles = (
            [gate.angle.evaluate(lambda kind, at: symbols[kind][at], None)] if gate.angle else []
        )
        getattr(theirs, gate.name)(*angles, *gate.wires)
    roles = dict(zip(("data", "trained", "scales"), symbols.values(), strict=True))
    return qjax.interop.from_qiskit(dag_to_circuit(circuit_to_dag(theirs)), **roles)


def local_circuits() -> pd.DataFrame:
    circuits = {
        "default, 32 qubits": brickwork(32, 3),
        "33 qubits": brickwork(33, 3),
        "open chain": brickwork(32, 3, ring=False),
        "cx block": brickwork(32, 3, block="cx"),
        "heisenberg block": brickwork(32, 3, block="heisenberg"),
    }
    if installed("qiskit"):
        circuits["imported from Qiskit"] = imported(brickwork(32, 3))
    kernels = [qjax.ProjectedKernel(circuit) for circuit in circuits.values()]
    timings = measure_in_turns([qjax_step(kernel, problem(kernel, ROWS)) for kernel in kernels])
    table = pd.DataFrame({"circuit": list(circuits), "ms": [1e3 * t.seconds for t in timings]})
    table["over the default"] = table.ms / table.ms[0]
    return table.assign(**{"compile s": [timing.compile_seconds for timing in timings]})


def rings(n: int, layers: int) -> Circuit:
    """Angle encoding, and then rings of CNOTs between trainable rotations."""
    gates = [Gate("rx", wire, column(wire)) for wire in range(n)]
    for layer in range(layers):
        for index, name in enumerate(("ry", "rz")):
            gates += [Gate(name, w, parameter((2 * layer + index) * n + w)) for w in range(n)]
        gates += [Gate("cx", (wire, (wire + 1) % n)) for wire in range(n)]
    return Circuit(n, gates)


def whole_registers(quick: bool) -> pd.DataFrame:
    cases = [
        ("CNOT rings, 6 qubits", rings(6, 2), 200),
        ("Heisenberg chain, 7 qubits, 5 steps", families.heisenberg(7, 5), 100),
    ]
    if not quick:
        cases += [
            ("CNOT rings, 12 qubits", rings(12, 2), 200),
            ("CNOT rings, 16 qubits", rings(16, 2), 16),
            ("Heisenberg chain, 11 qubits, 5 steps", families.heisenberg(11, 5), 100),
            ("200 random gates, 10 qubits", families.random_gates(10, 200), 100),
            ("200 random gates, 4 qubits", families.random_gates(4, 200), 100),
        ]
        if installed("pennylane") and installed("qiskit"):
            full = families.qiskit_feature_map("zz_feature_map", 10)
            cases += [
                ("IQPEmbedding twice, 10 qubits", families.iqp(10, 2), 100),
                ("zz_feature_map, 10 qubits", full, 100),
            ]
    rows = []
    for name, circuit, n_rows in cases:
        peer = peers.tensorcircuit_register(circuit) if installed("tensorcircuit") else None
        rows.append(
            {"circuit": name, "rows": n_rows} | beside(qjax.ProjectedKernel(circuit), n_rows, peer)
        )
    return pd.DataFrame(rows)


def run(options: Options) -> Tables:
    yield f"PQK step at depth 3, {ROWS} rows", local_circuits()
    table = whole_registers(options.quick)
    yield "Cones that fill the register, beside TensorCircuit-NG", table
    if "times as fast" in table:
        yield "Geometric mean", pd.DataFrame({"times": [gmean(table["times as fast"])]})
