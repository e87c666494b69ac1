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
