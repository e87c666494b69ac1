"""The Fisher kernel's vectors U†BU|0> on the whole register."""

from functools import cached_property
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from qjax.circuits import Circuit, Cone, Params

from .._elementary import Op, elementary
from .._gate_products import TWO_WIRE_AMPLITUDES, RunsOfGates
from .._indexing import take
from .._route import Cost, Route
from .._scan import scan
from .._tensors import Shuffle, mix, shuffled, unmix
from ._blocks import as_blocks
from ._orders import bit_orders
from ._routes import check_width, zero_state


class RegisterFisher(RunsOfGates, Route):
    """For each cone, the vector of its last gate on its own qubits, real parts first.

    A term's block, with the generator B put in, acts on the state before that block. What is left
    is to undo the circuit so far. A small register keeps that circuit's whole matrix; a larger
    one carries all the terms backwards together.
    """

    _form = TWO_WIRE_AMPLITUDES

    name = "register"

    def __init__(self, circuit: Circuit, cones: tuple[Cone, ...]) -> None:
        qubits = sorted({qubit for cone in cones for qubit in cone.qubits})
        check_width(len(qubits))
        self._qubits = {old: new for new, old in enumerate(qubits)}
        self._cones, self._n_wires = cones, max(len(qubits), 2)
        self.widest = f"the register holds {len(qubits)} qubits"
        ops = elementary(circuit, sorted({position for cone in cones for position in cone.gates}))
        self._blocks = as_blocks(list(map(self._renumbered, ops)), self._n_wires)

        waiting = {cone.gates[-1] for cone in cones}
        self._slots: dict[
            int, tuple[int, int]
        ] = {}  # a term's block, and its place among its terms
        altered: list[list[list[Op]]] = [[] for _ in self._blocks]
        for number, block in enumerate(self._blocks):
            for at, op in enumerate(block.ops):
                gate = circuit.gates[op.position]
                generator = self._renumbered(Op(gate.name, gate.wires))
                # A controlled rotation's first word acts on one wire; its generator needs both.
                if op.position in waiting and len(op.wires) == len(gate.wires):
                    waiting.remove(op.position)
                    self._slots[op.position] = number, len(altered[number])
                    altered[number].append([*block.ops[:at], generator, *block.ops[at:]])
        self._per_block = max(map(len, altered))
        self._runs = [
            block.local(run)
            for block, own in zip(self._blocks, altered, strict=True)
            for run in [block.ops, *own, *[[]] * (self._per_block - len(own))]
        ]
        self._n_terms = len(self._blocks) * self._per_block
        self._keeps_matrix = 1 << self._n_wires <= self._n_terms

    def _renumbered(self, op: Op) -> Op:
        return op._replace(wires=tuple(map(self._qubits.__getitem__, op.wires)))

    @cached_property
    def cost(self) -> Cost:
        state, products = 2 << self._n_wires, self.floats_for_products
        carried = state * min(1 << self._n_wires, self._n_terms)
        passes = len(self._blocks) * (1 + self._keeps_matrix * self._per_block / 4)
        kept = 3 * state * self._n_terms + products
        return Cost(
            flops=16 * (carried * passes + products),
            floats=4 * carried + kept,
            floats_for_gradient=2 * carried * len(self._blocks) + 2 * kept,
            seconds=5e-9 * carried * passes + 7e-9 * products,
            compile_seconds=2.7,
            seconds_per_call=2e-5 * len(self._blocks),
        )

    def run_tile(self, shared: Any, params: Params, columns: Array) -> Array:
        n_samples = columns.shape[1]
        matrices = self._products.for_samples(shared, params, columns)
        matrices = matrices.reshape(len(self._blocks), -1, 8, 8, n_samples)
        orders = bit_orders([(), *(block.wires for block in self._blocks)], self._n_wires)
        orders[1:] = np.roll(orders[1:], 3, axis=1)  # a block's bits lead, for `mix`
        steps = Shuffle.of_axes(orders[:-1], orders[1:], 2), matrices[:, 0], matrices[:, 1:]
        undo = self._by_the_matrix if self._keeps_matrix else self._by_going_back
        return take(undo(steps, n_samples).reshape(-1, n_samples), self._rows())

    def _by_the_matrix(self, steps: tuple, n_samples: int) -> Array:
        def advance(matrix: Array, step: tuple) -> tuple[Array, Array]:
            shuffle, block, altered = step
            matrix = shuffled(shuffle, matrix)
            kets = _altered_states(altered, matrix[:, 0])
            matrix = _apply_block(block, matrix)
            real, imag = jnp.split(kets, 2, axis=1)
            # The imaginary part of <column|ket> is the real part of <column|-i ket>.
            both = jnp.concatenate([kets, imag, -real], axis=1).reshape(-1, *kets.shape[1:])
            return matrix, mix(both, matrix)

        shape = 2 << self._n_wires, 1 << self._n_wires
        start = jnp.broadcast_to(
            jnp.eye(*shape, dtype=steps[1].dtype)[..., None], (*shape, n_samples)
        )
        return scan(advance, start, steps)[1]

    def _by_going_back(self, steps: tuple, n_samples: int) -> Array:
        def advance(state: Array, step: tuple) -> tuple[Array, Array]:
            shuffle, block, altered = step
            state = shuffled(shuffle, state)
            return _apply_block(block, state), _altered_states(altered, state).swapaxes(0, 1)

        def retreat(terms: Array, step: tuple) -> tuple[Array, None]:
            shuffle, block, number, kets = step
            terms = lax.dynamic_update_slice_in_dim(terms, kets, number * self._per_block, 1)
            return shuffled(shuffle.inverse(), _undo_block(block, terms)), None

        kets = scan(advance, zero_state(self._n_wires, n_samples), steps)[1]
        start = jnp.zeros((2 << self._n_wires, self._n_terms, n_samples), kets.dtype)
        backward = *steps[:2], jnp.arange(len(kets)), kets
        return scan(retreat, start, backward, True)[0].swapaxes(0, 1)

    def _rows(self) -> np.ndarray:
        """Where each term's entries are. Qubits outside its cone are still in |0>."""
        rows = []
        for cone in self._cones:
            block, place = self._slots[cone.gates[-1]]
            strides = [1 << (self._n_wires - 1 - self._qubits[qubit]) for qubit in cone.qubits]
            bits = np.indices((2,) * (1 + cone.width)).reshape(1 + cone.width, -1)
            first = (block * self._per_block + place) * (2 << self._n_wires)
            rows.append(first + np.array([1 << self._n_wires, *strides]) @ bits)
        return np.concatenate(rows)


def _apply_block(matrix: Array, states: Array) -> Array:
    """On the two leading wires. There may be more axes before the samples."""
    return mix(matrix, states.reshape(8, -1, states.shape[-1])).reshape(states.shape)


def _undo_block(matrix: Array, states: Array) -> Array:
    return unmix(matrix, states.reshape(8, -1, states.shape[-1])).reshape(states.shape)


def _altered_states(altered: Array, state: Array) -> Array:
    """Each of a block's altered matrices on one state: (terms, 2 * 2**n, samples)."""
    n_samples = state.shape[-1]
    kets = mix(altered.reshape(-1, 8, n_samples), state.reshape(8, -1, n_samples))
    return kets.reshape(len(altered), -1, n_samples)
