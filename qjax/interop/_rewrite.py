"""Finding again the two-qubit rotations that another library has written out in CNOTs."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from qjax.circuits import Gate

from ._paulis import BASIS_CHANGES

_AXES = {change: axis.lower() for axis, change in BASIS_CHANGES.items()}


def fuse_rotations(gates: Iterable[Gate]) -> list[Gate]:
    """Make RZZ, RXX and RYY gates, which commute with their like and cross a cut only once."""
    kept, fused = _fuse_zz(gates)
    _absorb_basis_changes(kept, fused)
    return list(kept.values())


def _fuse_zz(gates: Iterable[Gate]) -> tuple[dict[int, Gate], list[int]]:
    """CX, phases on its target, CX. Gives the gates by position, and the new gates' positions."""
    kept: dict[int, Gate] = {}
    fused: list[int] = []
    on_wire: dict[int, list[int]] = defaultdict(list)
    for position, gate in enumerate(gates):
        if gate.name == "cx":
            control, target = (on_wire[wire] for wire in gate.wires)
            phases = list(takewhile(lambda at: kept[at].name in ("p", "rz"), reversed(target)))
            opening = len(target) - len(phases) - 1
            if opening >= 0 and control[-1:] == [target[opening]] and kept[control[-1]] == gate:
                del kept[control.pop()], target[opening]
                kept.update({at: Gate("rzz", gate.wires, kept[at].angle) for at in phases})
                control += reversed(phases)
                fused += phases
                continue
        kept[position] = gate
        for wire in gate.wires:
            on_wire[wire].append(position)
    return kept, fused


def _absorb_basis_changes(kept: dict[int, Gate], fused: list[int]) -> None:
    """An RZZ with the same change of basis around it on both wires is an RXX or an RYY."""
    neighbours: dict[int, dict[int, list[int]]] = {at: {} for at in fused}  # [before, after]
    latest: dict[int, int] = {}
    for position, gate in kept.items():
        for wire in gate.wires:
            before, latest[wire] = latest.get(wire, -1), position
            if position in neighbours:
                neighbours[position][wire] = [before, -1]
            if before in neighbours:
                neighbours[before][wire][1] = position
    for position, around in neighbours.items():
        first, second = (
            tuple(kept[at].name for at in pair if at in kept) for pair in around.values()
        )
        if first == second and first in _AXES:
            gate = kept[position]
            kept[position] = Gate("r" + 2 * _AXES[first], gate.wires, gate.angle)
            for before, after in around.values():
                del kept[before], kept[after]
