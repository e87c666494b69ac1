"""Backward light cones, found from the gate list, and the circuits that they cut out."""

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from qjax._checks import check_wires

from ._circuit import Circuit, Params, check_circuit


@dataclass(frozen=True)
class Cone:
    """The part of a circuit that an operator on `wires` depends on. It iterates as its qubits.

    Attributes:
        wires: the measured qubits.
        qubits: all the qubits that can affect them, in rising order.
        gates: the positions of the cone's gates in `circuit.gates`.
        encodings: each column, once for each gate that encodes it.
    """

    wires: tuple[int, ...]
    qubits: tuple[int, ...]
    gates: tuple[int, ...]
    encodings: tuple[int, ...]

    def __iter__(self) -> Iterator[int]:
        return iter(self.qubits)

    def __len__(self) -> int:
        return len(self.qubits)

    @property
    def width(self) -> int:
        return len(self.qubits)

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(sorted(set(self.encodings)))


def light_cone(circuit: Circuit, wires: int | Iterable[int], *, noisy: bool = False) -> Cone:
    """The cone of a measurement on `wires` at the end of the circuit.

    Args:
        circuit: any circuit.
        wires: the measured qubit or qubits.
        noisy: whether the gates are noisy. If not, those that commute with what is measured stay
            out of the cone.

    Returns:
        The cone, with its qubits, gates and columns.

    >>> qjax.light_cone(qjax.brickwork(n_qubits=8, depth=2), 0).qubits
    (0, 1, 6, 7)
    """
    check_circuit(circuit)
    wires = check_wires("wires", wires, circuit.n_qubits)
    return _trace_back(circuit, dict.fromkeys(wires, ""), len(circuit.gates), noisy=noisy)


def gate_cone(circuit: Circuit, position: int) -> Cone:
    """The cone of the generator of the rotation at `position`. That gate is its last."""
    return _trace_back(circuit, {}, position + 1, always=position)


def _trace_back(
    circuit: Circuit, axes: dict[int, str], end: int, always: int = -1, noisy: bool = False
) -> Cone:
    """Carry an operator back through the gates before `end`, passing those it commutes with.

    `axes` maps each wire of the operator to a Pauli that commutes with it there, or to "".
    """
    wires = tuple(axes) or circuit.gates[always].wires
    waiting: list[int] = []  # negated positions, so that the latest gate pops first

    def queue_previous(wire: int, position: int) -> None:
        on_wire = circuit.gates_on_wire[wire]
        if before := bisect_left(on_wire, position):
            heapq.heappush(waiting, -on_wire[before - 1])

    for wire in wires:
        queue_previous(wire, end)
    kept = []
    while waiting:
        if (position := -heapq.heappop(waiting)) == end:
            continue  # reached along both of its wires
        end, gate = position, circuit.gates[position]
        clashes = {
            wire: wire in axes and (not axis or axes[wire] != axis)
            for wire, axis in zip(gate.wires, gate.kind.axes, strict=True)
        }
        if noisy or position == always or any(clashes.values()):
            kept.append(position)
            for wire, axis in zip(gate.wires, gate.kind.axes, strict=True):
                axes[wire] = "" if clashes[wire] else axis
        for wire in gate.wires:
            if wire in axes:
                queue_previous(wire, position)
    encodings = sorted(column for position in kept for column in circuit.columns_of_gate[position])
    return Cone(wires, tuple(sorted(axes)), tuple(reversed(kept)), tuple(encodings))


@dataclass(frozen=True)
class SubCircuit:
    """A circuit cut from a larger one. Each tuple gives the original number of each part."""

    circuit: Circuit
    qubits: tuple[int, ...]
    gates: tuple[int, ...]
    columns: tuple[int, ...]
    parameters: tuple[int, ...]
    scales: tuple[int, ...]

    def take(self, params: Params) -> Params:
        """The larger circuit's parameters, cut down to this one's."""
        return {
            "angles": params["angles"][np.array(self.parameters, int)],
            "scales": params["scales"][np.array(self.scales, int)],
        }


def subcircuit(circuit: Circuit, cones: Iterable[Cone]) -> SubCircuit:
    """The smallest circuit that holds `cones`, with every part renumbered from 0."""
    cones = list(cones)
    qubits = sorted({qubit for cone in cones for qubit in cone.qubits})
    positions = sorted({position for cone in cones for position in cone.gates})
    gates = [circuit.gates[position] for position in positions]
    kept = {
        kind: sorted({index for gate in gates for index in gate.indices(kind)})
        for kind in ("column", "parameter", "scale")
    }
    new_wire = {old: new for new, old in enumerate(qubits)}
    new_index = {kind: {old: new for new, old in enumerate(olds)} for kind, olds in kept.items()}
    smaller = Circuit(len(qubits), [gate.renumbered(new_wire, **new_index) for gate in gates])
    return SubCircuit(smaller, tuple(qubits), tuple(positions), *map(tuple, kept.values()))
