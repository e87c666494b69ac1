"""A gate list as fixed gates and rotations about one Pauli word, which the scanned routes read."""

from collections.abc import Iterable
from typing import NamedTuple

from qjax.circuits import Angle, Circuit

NOISE = "noise"


class Op(NamedTuple):
    """A fixed gate by its name, or exp(-i weight angle P / 2) for the Pauli word P = `name`."""

    name: str
    wires: tuple[int, ...]
    angle: Angle | None = None
    weight: float = 1.0
    reads_data: bool = False
    position: int = -1  # of the gate that it came from

    @property
    def is_z_rotation(self) -> bool:
        return self.angle is not None and not self.name.strip("IZ")


def elementary(circuit: Circuit, positions: Iterable[int], *, noisy: bool = False) -> list[Op]:
    """The gates at `positions`. If `noisy`, each is followed by a channel on each of its wires."""
    ops = []
    for position in positions:
        gate, reads_data = circuit.gates[position], bool(circuit.columns_of_gate[position])
        if gate.angle is None:
            ops.append(Op(gate.name, gate.wires, position=position))
        for word, weight in gate.kind.generator.items():
            wires = gate.wires
            if "I" in word:  # a word of nothing else is a global phase, kept on the first wire
                acting = [at for at, letter in enumerate(word) if letter != "I"] or [0]
                word, wires = word[acting[0]], (wires[acting[0]],)
            ops.append(Op(word, wires, gate.angle, weight, reads_data, position))
        if noisy:
            ops += [Op(NOISE, (wire,)) for wire in gate.wires]
    return ops


def with_zz_rotations(ops: list[Op]) -> list[Op]:
    """Rewrite CX, Z rotations, CX as the ZZ rotations that they are.

    Qiskit's feature maps are written that way. The rotations commute with their neighbours and
    put one bond across a cut; the pair of CXs would do neither.
    """
    kept: dict[int, Op] = {}
    opened: dict[int, tuple[int, list[int]]] = {}  # by wire: its last CX, and the rotations since
    for index, op in enumerate(ops):
        kept[index], last = op, opened.get(op.wires[0])
        if len(op.wires) == 1 and op.is_z_rotation:
            if last:
                last[1].append(index)
        elif last and last is opened.get(op.wires[-1]) and op[:2] == ops[last[0]][:2]:
            for inside in last[1]:
                if kept[inside][:2] == ("Z", op.wires[1:]):
                    kept[inside] = kept[inside]._replace(name="ZZ", wires=op.wires)
            del kept[last[0]], kept[index], opened[op.wires[0]], opened[op.wires[1]]
        elif op.name == "cx":
            opened.update(dict.fromkeys(op.wires, (index, [])))
        else:
            for wire in op.wires:
                opened.pop(wire, None)
    return list(kept.values())
