"""An expert's best use of TensorCircuit-NG and PennyLane, on qjax's brickwork and parameters.

Each function returns `loss(params, x, y)`: the centred alignment with uniform weights.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import qjax

Loss = Callable[[Any, jax.Array, jax.Array], jax.Array]


def tensorcircuit() -> Any:
    import tensorcircuit as tc

    tc.set_backend("jax")
    return tc


def linear_time_alignment(features: jax.Array, y: jax.Array) -> jax.Array:
    features, y = features - features.mean(axis=0), y - y.mean()
    products = features.T @ features if features.shape[1] <= len(y) else features @ features.T
    return jnp.sum((y @ features) ** 2) / jnp.linalg.norm(products) / (y @ y)


def _block(c: Any, left: int, right: int, angles: jax.Array, undo: bool = False) -> None:
    turns = [(c.ry, left), (c.rz, left), (c.ry, right), (c.rz, right)] * 2
    for index in range(8)[:: -1 if undo else 1]:
        if index == (3 if undo else 4):
            c.cz(left, right)
        gate, wire = turns[index]
        gate(wire, theta=-angles[index] if undo else angles[index])


def _cone(c: Any, depth: int, angles: list, inputs: list, undo: bool = False) -> None:
    """The triangle of gates behind the middle pair of 2 * depth qubits."""
    for layer in range(depth)[:: -1 if undo else 1]:
        for index, left in enumerate(range(layer, 2 * depth - layer, 2)):
            if undo:
                _block(c, left, left + 1, angles[layer][index], undo)
            for side in (0, 1):
                turn = inputs[layer][2 * index + side]
                c.ry(left + side, theta=-turn if undo else turn)
            if not undo:
                _block(c, left, left + 1, angles[layer][index])


def _over_cones(function: Callable, n: int, depth: int, params: Any, x: jax.Array) -> jax.Array:
    """Cut each cone's angles and inputs out by hand, and vmap over cones and samples."""
    angles, scales = params["angles"].reshape(-1, n // 2, 8), params["scales"].reshape(-1, n)
    starts = np.arange(0, n, 2)[:, None]
    qubits = [(starts + np.arange(at, 2 * depth - at)) % n for at in range(depth)]
    blocks = [angles[at][wires[:, ::2] // 2] for at, wires in enumerate(qubits)]
    inputs = [(scales[at] * x)[:, wires] for at, wires in enumerate(qubits)]
    return jax.vmap(jax.vmap(function), (None, 0))(blocks, inputs).reshape(len(x), -1)


def _bloch_vector(state: jax.Array, wire: int) -> jax.Array:
    halves = state.reshape(2**wire, 2, -1)
    zero, one = halves[:, 0], halves[:, 1]
    coherence = jnp.sum(zero.conj() * one)
    height = jnp.sum(zero.real**2 + zero.imag**2 - one.real**2 - one.imag**2)
    return jnp.stack([2 * coherence.real, 2 * coherence.imag, height])


def tensorcircuit_projected(n: int, depth: int) -> Loss:
    def both_qubits(angles: list, inputs: list) -> jax.Array:
        _cone(c := tensorcircuit().Circuit(2 * depth), depth, angles, inputs)
        state = c.state()
        return jnp.stack([_bloch_vector(state, depth - 1), _bloch_vector(state, depth)])

    return lambda p, x, y: linear_time_alignment(_over_cones(both_qubits, n, depth, p, x), y)


def tensorcircuit_fisher(n: int, depth: int) -> Loss:
    def block_vectors(layers: int, angles: list, inputs: list) -> jax.Array:
        def vector(shift: jax.Array) -> jax.Array:
            c = tensorcircuit().Circuit(2 * layers)
            _cone(c, layers, [*angles[:-1], angles[-1] + shift], inputs)
            _cone(c, layers, angles, inputs, undo=True)
            state = c.state()
            return jnp.concatenate([state.real, state.imag])

        return jax.vmap(vector)(np.pi * jnp.eye(8))

    def loss(params: Any, x: jax.Array, y: jax.Array) -> jax.Array:
        layers = range(1, depth + 1)
        parts = [_over_cones(partial(block_vectors, at), n, at, params, x) for at in layers]
        return linear_time_alignment(jnp.concatenate(parts, axis=1), y)

    return loss


def _angle(gate: qjax.Gate, params: Any, row: jax.Array) -> Any:
    sources = {"parameter": params["angles"], "scale": params["scales"], "column": row}
    return gate.angle.evaluate(
        lambda kind, at: at if kind == "constant" else sources[kind][at], jnp
    )


def tensorcircuit_register(circuit: qjax.Circuit) -> Loss:
    def bloch_vectors(params: Any, row: jax.Array) -> jax.Array:
        c = tensorcircuit().Circuit(circuit.n_qubits)
        for gate in circuit.gates:
            options = {"theta": _angle(gate, params, row)} if gate.angle else {}
            getattr(c, {"p": "phase"}.get(gate.name, gate.name))(*gate.wires, **options)
        state = c.state()
        return jnp.concatenate([_bloch_vector(state, wire) for wire in range(circuit.n_qubits)])

    return lambda p, x, y: linear_time_alignment(jax.vmap(bloch_vectors, (None, 0))(p, x), y)


def pennylane_projected(circuit: qjax.Circuit) -> Loss:
    import pennylane as qml

    @qml.qnode(qml.device("default.qubit", wires=circuit.n_qubits), interface="jax")
    def bloch_vectors(params: Any, row: jax.Array) -> list:
        for gate in circuit.gates:
            angles = [_angle(gate, params, row)] if gate.angle else []
            getattr(qml, gate.name.upper())(*angles, wires=gate.wires)
        paulis = (qml.X, qml.Y, qml.Z)
        return [qml.expval(pauli(wire)) for wire in range(circuit.n_qubits) for pauli in paulis]

    return lambda p, x, y: linear_time_alignment(
        jnp.stack(jax.vmap(bloch_vectors, (None, 0))(p, x), 1), y
    )


def _qiskit_circuit(circuit: qjax.Circuit, row: np.ndarray) -> Any:
    import qiskit_aer  # noqa: F401  # it gives circuits their `save_` methods
    from qiskit import QuantumCircuit

    theirs = QuantumCircuit(circuit.n_qubits)
    for gate in circuit.gates:
        getattr(theirs, gate.name)(*_numbers(gate, row), *gate.wires)
    return theirs


def _numbers(gate: qjax.Gate, row: np.ndarray) -> list[float]:
    """The angle, if any, of a gate that has no parameters."""
    if gate.angle is None:
        return []
    return [gate.angle.evaluate(lambda kind, at: float(at if kind == "constant" else row[at]), np)]


def _on_aer(circuits: list) -> list:
    from qiskit_aer import AerSimulator

    simulator = AerSimulator(method="matrix_product_state", max_parallel_experiments=0)
    result = simulator.run(circuits, shots=1).result()
    return [result.data(index) for index in range(len(circuits))]


def aer_bloch_vectors(circuit: qjax.Circuit, x: np.ndarray) -> np.ndarray:
    """By Aer's matrix product states, from each qubit's density matrix."""
    circuits = [_qiskit_circuit(circuit, row) for row in x]
    for theirs in circuits:
        for qubit in range(circuit.n_qubits):
            theirs.save_density_matrix([qubit], str(qubit))
    rho = np.array(
        [[own[str(q)].data for q in range(circuit.n_qubits)] for own in _on_aer(circuits)]
    )
    parts = 2 * rho[..., 1, 0].real, 2 * rho[..., 1, 0].imag, (rho[..., 0, 0] - rho[..., 1, 1]).real
    return np.stack(parts, axis=-1).reshape(len(x), -1)


def aer_fidelities(circuit: qjax.Circuit, x: np.ndarray) -> np.ndarray:
    """Aer has no overlap of two states, so each pair is one circuit and its inverse."""
    circuits, pairs = [_qiskit_circuit(circuit, row) for row in x], np.triu_indices(len(x), 1)
    joined = [circuits[a].compose(circuits[b].inverse()) for a, b in zip(*pairs, strict=True)]
    for theirs in joined:
        theirs.save_amplitudes_squared([0], "zero")
    matrix = np.zeros((len(x), len(x)))
    matrix[pairs] = [own["zero"][0] for own in _on_aer(joined)]
    return matrix + matrix.T + np.eye(len(x))


def quimb_states(circuit: qjax.Circuit, x: np.ndarray) -> list:
    import quimb.tensor as qtn

    states = []
    for row in x:
        theirs = qtn.CircuitMPS(circuit.n_qubits, cutoff=1e-14)
        for gate in circuit.gates:
            theirs.apply_gate(gate.name.upper(), params=_numbers(gate, row), qubits=gate.wires)
        states.append(theirs.psi)
    return states


def quimb_fidelities(states: list) -> np.ndarray:
    """Each state is made once, and the contraction's path is found once."""
    import quimb.tensor as qtn

    bras = [
        state.H.reindex({bond: qtn.rand_uuid() for bond in state.inner_inds()}) for state in states
    ]
    contract = (bras[0] | states[0]).contract(all, optimize="greedy", get="expression")
    matrix = np.eye(len(states))
    for a, b in zip(*np.triu_indices(len(states), 1), strict=True):
        matrix[a, b] = matrix[b, a] = abs(contract(*bras[a].arrays, *states[b].arrays)) ** 2
    return matrix


def numpy_cutn_qsvm(x: np.ndarray, tile: int = 100) -> np.ndarray:
    """Written for that one circuit. After the ladder, a bond is a copy of its qubit.

    So a pair's edge is two complex numbers, and a site multiplies it by four products of one
    number from each row.
    """
    cos, sin, phase = np.cos(x / 2), np.sin(x / 2), np.exp(0.5j * x)
    zero, one = (cos / phase - sin * phase) / np.sqrt(2), (sin / phase + cos * phase) / np.sqrt(2)
    # sites[site, bit, earlier bit, row]
    sites = np.array([[zero / phase, one / phase], [one * phase, zero * phase]], np.complex64)
    sites = np.ascontiguousarray(sites.transpose(3, 0, 1, 2))
    bras, matrix = sites.conj()[..., None], np.empty((len(x), len(x)), np.float32)
    for a in range(0, len(x), tile):
        for b in range(a, len(x), tile):
            left, right = bras[..., a : a + tile, :], sites[..., None, b : b + tile]
            edge = left[0, :, 0] * right[0, :, 0]
            for bra, ket in zip(left[1:], right[1:], strict=True):
                factors = bra * ket
                factors *= edge
                edge = factors[:, 0] + factors[:, 1]
            matrix[a : a + tile, b : b + tile] = block = abs(edge.sum(axis=0)) ** 2
            matrix[b : b + tile, a : a + tile] = block.T
    return matrix
