"""Tidying an imported gate list."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from qjax.circuits import Gate


def fuse_zz(gates: Iterable[Gate]) -> list[Gate]:
    """Turn CX, phases on its target, CX into RZZ gates, which commute and so keep cones narrow."""
    kept: dict[int, Gate] = {}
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
                continue
        kept[position] = gate
        for wire in gate.wires:
            on_wire[wire].append(position)
    return list(kept.values())
