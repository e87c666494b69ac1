"""Reference values from PennyLane on the whole register, and from NumPy in float64."""

import functools
import itertools

import jax
import numpy as np
import pytest

import qjax
from qjax import Circuit, Gate, column, parameter, scale
from qjax.circuits import GATES


def pennylane_gate(name, wires, angle):
    qml = pytest.importorskip("pennylane")
    if name in ("sdg", "tdg", "sxdg"):
        return qml.adjoint(pennylane_gate(name[:-2], wires, angle))
    if name == "rzx":
        return qml.PauliRot(angle, "ZX", wires=wires)
    names = {"cx": "CNOT", "p": "PhaseShift", "cp": "ControlledPhaseShift"}
    names |= {f"r{word}": f"Ising{word.upper()}" for word in ("xx", "yy", "zz")}
    gate = getattr(qml, names.get(name, name.upper()))
    return gate(wires=wires) if angle is None else gate(angle, wires=wires)


def angle_of(gate, params, x):
    sources = {"parameter": params["angles"], "scale": params["scales"], "column": x.T}

    def leaf(kind, index):
        return index if kind == "constant" else np.asarray(sources[kind], float)[index]

    return None if gate.angle is None else gate.angle.evaluate(leaf, np)


def operations(circuit, params, x):
    return [pennylane_gate(g.name, g.wires, angle_of(g, params, x)) for g in circuit.gates]


def run(n_qubits, gates, n_rows):
    qml = pytest.importorskip("pennylane")
    tape = qml.tape.QuantumScript(gates, [qml.state()])
    (state,) = qml.execute([tape], qml.device("default.qubit", wires=n_qubits), diff_method=None)
    return np.broadcast_to(state, (n_rows, 2**n_qubits))


def states(circuit, params, x):
    return run(circuit.n_qubits, operations(circuit, params, x), len(x))


def unitary(circuit, params):
    qml = pytest.importorskip("pennylane")
    tape = qml.tape.QuantumScript(operations(circuit, params, np.zeros((1, 0))))
    return qml.matrix(tape, wire_order=range(circuit.n_qubits))


def reduced(vectors, wires):
    n_qubits = vectors.shape[1].bit_length() - 1
    tensor = vectors.reshape(-1, *[2] * n_qubits)
    kets = np.moveaxis(tensor, [1 + w for w in wires], range(1, 1 + len(wires)))
    kets = kets.reshape(len(vectors), 2 ** len(wires), -1)
    return kets @ kets.conj().mT


def fisher_vectors(circuit, params, x, position):
    """v = i U(θ)† U(θ + π)|0>, for a rotation about one Pauli word."""
    qml = pytest.importorskip("pennylane")
    gates, gate = operations(circuit, params, x), circuit.gates[position]
    shifted = list(gates)
    shifted[position] = pennylane_gate(gate.name, gate.wires, angle_of(gate, params, x) + np.pi)
    undone = [qml.adjoint(op) for op in reversed(gates)]
    return 1j * run(circuit.n_qubits, shifted + undone, len(x))


def term_grams(kernel, params, x, other=None):
    """(terms, N, M), between the rows of `x` and those that `other` picks from them."""
    other = slice(None) if other is None else other
    if isinstance(kernel, qjax.FisherKernel):
        vectors = (fisher_vectors(kernel.circuit, params, x, at) for at in kernel.gates)
        return np.array([2 * (v.conj() @ v[other].T).real for v in vectors])
    psi = states(kernel.circuit, params, x)
    if isinstance(kernel, qjax.FidelityKernel):
        return abs(psi.conj() @ psi[other].T)[None] ** 2
    return reduced_grams(psi, kernel.subsystems, other)


def reduced_grams(vectors, subsystems, other=slice(None)):
    rhos = (reduced(vectors, wires) for wires in subsystems)
    return np.array([np.einsum("iab,jba->ij", rho, rho[other]).real for rho in rhos])


def centre(matrices):
    matrices = matrices - matrices.mean(-1, keepdims=True)
    return matrices - matrices.mean(-2, keepdims=True)


def alignment(matrix, y, centered=True):
    y = np.asarray(y, float).reshape(len(y), -1)
    matrix, target = (centre(m) if centered else m for m in (np.asarray(matrix, float), y @ y.T))
    return np.sum(matrix * target) / np.linalg.norm(matrix) / np.linalg.norm(target)


def random_circuit(seed, n_qubits, n_gates, n_features=3, trainable=None):
    """Any gate on any wires, with every form of angle. Only `trainable` gates get parameters."""
    random = np.random.default_rng(seed)
    names = [name for name, kind in GATES.items() if kind.n_wires <= n_qubits]
    gates = []
    for index in range(n_gates):
        name = random.choice(names)
        wires = random.choice(n_qubits, GATES[name].n_wires, replace=False)
        angles = [random.normal()]
        if n_features:
            first, second = (column(c) for c in random.integers(n_features, size=2))
            angles += [scale(index) * first, (np.pi - first) * second.apply("sin")]
        if trainable is None or name in trainable:
            angles += [parameter(index), parameter(index // 2) * 2 - angles[-1]]
        angle = angles[random.integers(len(angles))] if GATES[name].generator else None
        gates.append(Gate(str(name), wires, angle))
    return Circuit(n_qubits, gates, n_features)


def inputs(circuit, n_rows, seed=0):
    random = np.random.default_rng(seed)
    params = {
        "angles": random.uniform(-3, 3, circuit.n_parameters),
        "scales": random.uniform(0.5, 1.5, circuit.n_scales),
    }
    return params, random.normal(size=(n_rows, circuit.n_features))


def assert_gradient(function, point, seed=0):
    """Compare with central differences along random directions; needs float64."""
    function, random = jax.jit(function), np.random.default_rng(seed)
    gradient = jax.grad(function)(point)
    for _ in range(2):
        direction = jax.tree.map(lambda leaf: random.normal(size=np.shape(leaf)), point)
        ahead, behind = (
            function(jax.tree.map(lambda p, d, h=h: p + h * d, point, direction))
            for h in (1e-6, -1e-6)
        )
        slope = sum(jax.tree.leaves(jax.tree.map(np.vdot, gradient, direction)))
        assert abs(slope) > 1e-6
        np.testing.assert_allclose(slope, (ahead - behind) / 2e-6, rtol=1e-5, atol=1e-8)


def qiskit_circuit(circuit, params, row):
    theirs = pytest.importorskip("qiskit").QuantumCircuit(circuit.n_qubits)
    for gate in circuit.gates:
        angles = [] if gate.angle is None else [float(angle_of(gate, params, row))]
        getattr(theirs, gate.name)(*angles, *gate.wires)
    return theirs


def qiskit_states(circuit, params, x):
    statevector = pytest.importorskip("qiskit.quantum_info").Statevector
    circuits = (qiskit_circuit(circuit, params, row) for row in x)
    return np.array([statevector(theirs).reverse_qargs().data for theirs in circuits])


def chain_overlap(first, second):
    """<first|second>, for lists of (left, 2, right) arrays."""
    edge = np.ones((1, 1))
    for bra, ket in zip(first, second, strict=True):
        edge = np.einsum("lm,lpr,mpn->rn", edge, bra.conj(), ket)
    return edge[0, 0]


def pauli_words(vectors, subsystems):
    """Every Pauli word's expectation on each subsystem, end to end."""
    paulis = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
    columns = []
    for wires in subsystems:
        rho = reduced(vectors, wires)
        for word in itertools.product(paulis, repeat=len(wires)):
            columns.append(np.einsum("ab,nba->n", functools.reduce(np.kron, word), rho).real)
    return np.transpose(columns)


def fisher_entries(circuit, params, x, cone):
    """U†BU|0> on the cone's qubits, real parts first, with B from a derivative of the gate."""
    qml = pytest.importorskip("pennylane")
    gate, gates = circuit.gates[cone.gates[-1]], operations(circuit, params, x)[: cone.gates[-1]]
    generator = -2 * qml.matrix(
        qml.generator(pennylane_gate(gate.name, gate.wires, 0.0), "observable"), gate.wires
    )
    generator = generator - np.trace(generator) * np.eye(len(generator)) / len(generator)
    undone = [qml.adjoint(op) for op in reversed(gates)]
    vectors = run(
        circuit.n_qubits, [*gates, qml.QubitUnitary(generator, gate.wires), *undone], len(x)
    )
    picks = [slice(None) if qubit in cone.qubits else 0 for qubit in range(circuit.n_qubits)]
    own = vectors.reshape(-1, *[2] * circuit.n_qubits)[:, *picks].reshape(len(x), -1)
    return np.concatenate([own.real, own.imag], axis=1)
