"""A circuit as one-qubit gates and ZZ rotations, which is all that the routes here need to know.

Every two-qubit gate is such a rotation, a *coupling*, between one-qubit gates; a SWAP only renames
its wires. A wire falls into *stretches*, in which its couplings all commute. So it does not matter
in which order a gate list gives the couplings of a stretch.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from qjax.circuits import GATES, Angle, Circuit
from qjax.circuits._internal import FROM_Z, TO_Z

from .._elementary import NOISE, Op, elementary, with_zz_rotations
from .._words import Subsystems

QUARTER_TURN = Angle.of(math.pi / 2)


class Place(NamedTuple):
    wire: int
    stretch: int


class Coupling(NamedTuple):
    ends: tuple[Place, Place]
    turn: Op  # its angle and weight

    def other(self, wire: int) -> Place:
        return self.ends[self.ends[0].wire == wire]


@dataclass
class Stretch:
    before: list[Op]  # the one-qubit gates since the last stretch
    couplings: list[int] = field(default_factory=list)


@dataclass(eq=False)
class Network:
    stretches: list[list[Stretch]]  # of each wire
    last_gates: list[list[Op]]  # after each wire's last stretch
    couplings: list[Coupling]  # in the order of the circuit
    wire_of: list[int]  # the wire that holds each qubit at the end

    @cached_property
    def needs(self) -> list[int]:
        """For each wire, the wires in its light cone, as the bits of an integer."""
        so_far = [1 << wire for wire in range(len(self.stretches))]
        at_start = list(so_far)  # of the stretch that each wire has reached
        for index, coupling in enumerate(self.couplings):
            for wire, stretch in coupling.ends:
                if self.stretches[wire][stretch].couplings[0] == index:
                    at_start[wire] = so_far[wire]
            for wire, _ in coupling.ends:
                so_far[wire] |= at_start[coupling.other(wire).wire]
        return so_far

    def cone(self, wires: Iterable[int], finished: list[int] | None = None) -> list[int]:
        """The couplings that `wires` depend on, in the circuit's order.

        `finished` counts the stretches of each wire to leave out, and is brought up to date.
        """
        counts = finished if finished is not None else [0] * len(self.stretches)
        waiting, found = [(wire, len(self.stretches[wire])) for wire in wires], set()
        while waiting:
            wire, count = waiting.pop()
            for stretch in self.stretches[wire][counts[wire] : count]:
                found.update(stretch.couplings)
                waiting += (self.couplings[index].other(wire) for index in stretch.couplings)
            counts[wire] = max(counts[wire], count)
        return sorted(found)

    def around(self, subsystems: Subsystems) -> tuple[Network, list[tuple[int, ...]], list[int]]:
        """The subsystems' joint light cone, their wires in it, and its wires' numbers here."""
        groups = [[self.wire_of[qubit] for qubit in qubits] for qubits in subsystems]
        part, numbers = self.part(sorted({wire for group in groups for wire in group}))
        return part, [tuple(map(numbers.__getitem__, group)) for group in groups], list(numbers)

    def add_idle_wire(self) -> int:
        self.stretches.append([])
        self.last_gates.append([])
        return len(self.stretches) - 1

    def part(self, wires: Iterable[int]) -> tuple[Network, dict[int, int]]:
        """The light cone of `wires` as a network of its own, and each wire's number in it."""
        numbers = {wire: number for number, wire in enumerate(dict.fromkeys(wires))}
        last_gates = [self.last_gates[wire] for wire in numbers]
        stretches: list[list[Stretch]] = [[] for _ in numbers]
        couplings: list[Coupling] = []
        for index in self.cone(list(numbers)):
            ends = []
            for wire, stretch in self.couplings[index].ends:
                if wire not in numbers:
                    numbers[wire] = len(stretches)
                    stretches.append([])
                    last_gates.append([])
                own = stretches[numbers[wire]]
                if len(own) == stretch:
                    own.append(Stretch(self.stretches[wire][stretch].before))
                own[stretch].couplings.append(len(couplings))
                ends.append(Place(numbers[wire], stretch))
            couplings.append(Coupling((ends[0], ends[1]), self.couplings[index].turn))
        return Network(stretches, last_gates, couplings, []), numbers


@lru_cache(maxsize=8)
def network_of(circuit: Circuit, noisy: bool) -> Network:
    """It gives the circuit's state up to a global phase."""
    ops = elementary(circuit, range(len(circuit.gates)), noisy=noisy)
    wire_of = list(range(circuit.n_qubits))
    builder = _Builder(circuit.n_qubits)
    for op in with_zz_rotations(ops):
        for part in _decomposed(op):
            wires = [wire_of[qubit] for qubit in part.wires]
            if part.name == "swap":
                wire_of[part.wires[1]], wire_of[part.wires[0]] = wires
            elif len(wires) == 2:
                builder.couple(wires, part)
            elif part.name != "I":
                builder.turn(wires[0], part)
    last_gates = [builder.leave_stretch(wire) for wire in range(circuit.n_qubits)]
    return Network(builder.stretches, last_gates, builder.couplings, wire_of)


def _decomposed(op: Op) -> list[Op]:
    """A fixed two-qubit gate as Pauli rotations and a SWAP. Any other gate as it is."""
    first, second = op.wires[:1], op.wires[1:]
    if op.name in ("cx", "cy", "cz"):
        axis = op.name[1].upper()
        turns = [("Z" + axis, op.wires, -1.0), ("Z", first, 1.0), (axis, second, 1.0)]
        return [Op(word, wires, QUARTER_TURN, weight) for word, wires, weight in turns]
    if op.name == "ch":
        tilt = Op("Y", second, QUARTER_TURN, 0.5)
        return [tilt._replace(weight=-0.5), *_decomposed(Op("cz", op.wires)), tilt]
    if op.name == "iswap":
        return [
            Op("s", first),
            Op("s", second),
            *_decomposed(Op("cz", op.wires)),
            Op("swap", op.wires),
        ]
    return [op]


class _Builder:
    def __init__(self, n_wires: int) -> None:
        self.stretches: list[list[Stretch]] = [[] for _ in range(n_wires)]
        self.couplings: list[Coupling] = []
        self._axis = ["Z"] * n_wires  # of the couplings in each wire's latest stretch
        self._is_open = [False] * n_wires  # whether every gate since commutes with them
        self._waiting: list[list[Op]] = [[] for _ in range(n_wires)]

    def turn(self, wire: int, op: Op) -> None:
        axis = GATES[op.name].axes[0] if op.name in GATES else op.name
        self._is_open[wire] &= op.name != NOISE and axis == self._axis[wire]
        self._waiting[wire].append(op)

    def couple(self, wires: list[int], op: Op) -> None:
        ends = []
        for wire, axis in zip(wires, op.name, strict=True):
            if not (self._is_open[wire] and self._axis[wire] == axis):
                before = self.leave_stretch(wire) + [Op(name, (wire,)) for name in TO_Z[axis]]
                self.stretches[wire].append(Stretch(before))
                self._axis[wire], self._is_open[wire], self._waiting[wire] = axis, True, []
            self.stretches[wire][-1].couplings.append(len(self.couplings))
            ends.append(Place(wire, len(self.stretches[wire]) - 1))
        self.couplings.append(Coupling((ends[0], ends[1]), op))

    def leave_stretch(self, wire: int) -> list[Op]:
        """The one-qubit gates that follow the wire's latest stretch."""
        return [Op(name, (wire,)) for name in FROM_Z[self._axis[wire]]] + self._waiting[wire]
