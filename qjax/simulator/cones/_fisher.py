"""The plan for the Fisher kernel's vectors U†BU|0>, where B generates a gate and U precedes it.

The terms of one block share the forward pass up to that block. Each then applies its generator,
seen from the block's start, and undoes the forward pass.
"""

import math
from collections.abc import Iterator

import numpy as np

from qjax.circuits import Circuit, Cone

from ._bases import AMPLITUDES
from ._batches import Planner
from ._factors import Factor
from ._network import Mode, Move, Step, fuse, undone
from ._order import cheapest_order, hoist_single_wires
from ._run import Output, Plan

# Cones narrower than this cost less to run together than to compile apart.
_WIDTH_WORTH_A_SHAPE = 4


def fisher_plan(circuit: Circuit, cones: tuple[Cone, ...], most_batches: float = math.inf) -> Plan:
    """Each vector is on its cone's qubits in rising order, real parts first."""
    planner = Planner(circuit, AMPLITUDES, most_batches)
    found: dict[int, Factor] = {}
    for block, members in _sharing_a_pass(circuit, cones):
        found.update(_vectors(planner, circuit, block, members))
    outputs = []
    for cone in cones:
        factor = found[cone.gates[-1]]
        entries = np.arange(2 << cone.width).reshape((2,) * (1 + cone.width))
        rising = entries.transpose(0, *(1 + axis for axis in factor.axes(cone.qubits)))
        outputs.append(Output(factor.batch, factor.copy, rising.ravel()))
    return planner.finish(outputs, max(cone.width for cone in cones))


def planned_order(circuit: Circuit, cones: tuple[Cone, ...]) -> np.ndarray:
    """Takes the plan's results back to the order of its own tensors.

    Models saved in format version 1 depend on that order, and a test pins it for them.
    """
    orders = [np.argsort(output.entries) for output in fisher_plan(circuit, cones).outputs]  # type: ignore[arg-type]
    starts = np.cumsum([0, *map(len, orders)])
    return np.concatenate([start + order for start, order in zip(starts, orders, strict=False)])


def _sharing_a_pass(circuit: Circuit, cones: tuple[Cone, ...]) -> Iterator[tuple[Step, list[Cone]]]:
    """Each block, with a group of its terms that run on the same qubits."""
    steps = fuse(circuit, map(Move, range(len(circuit.gates))))
    block_of = {move.position: step for step in steps for move in step.moves}
    terms_of: dict[Step, list[Cone]] = {}
    for cone in cones:
        terms_of.setdefault(block_of[cone.gates[-1]], []).append(cone)
    # Running a term on a wider cone of its block means fewer shapes, which compile much sooner.
    # But where under half the terms were picked, the caller wants to save run time.
    may_widen = 2 * len(cones) >= sum(bool(gate.indices("parameter")) for gate in circuit.gates)
    for block, terms in terms_of.items():
        groups: dict[tuple[int, ...], list[Cone]] = {}
        for cone in terms:
            wider = [other for other in terms if {*cone} <= {*other}] if may_widen else [cone]
            widest = max(wider, key=len)
            qubits = widest.qubits if widest.width >= _WIDTH_WORTH_A_SHAPE else ()
            groups.setdefault(qubits, []).append(cone)
        yield from ((block, group) for group in groups.values())


def _vectors(
    planner: Planner, circuit: Circuit, block: Step, cones: list[Cone]
) -> Iterator[tuple[int, Factor]]:
    """Each term's gate and vector."""
    qubits_of = {cone.gates[-1]: cone.qubits for cone in cones}
    gates = {position for cone in cones for position in cone.gates}
    inside = [move.position for move in block.moves if move.position in gates]
    wires = tuple(w for w in block.wires if any(w in circuit.gates[at].wires for at in inside))
    # An empty step stands for the block, so that the order leads up to it.
    steps = [*fuse(circuit, map(Move, sorted(gates.difference(inside)))), Step(wires, [], False)]
    forward = [step for step in cheapest_order(steps, AMPLITUDES, None)[0] if step.moves]
    start = planner.evolve(forward)
    backward = hoist_single_wires([step.undone() for step in reversed(forward)])
    for index, position in enumerate(inside):
        if position in qubits_of:
            earlier = inside[:index]
            moves = [*map(Move, earlier), Move(position, Mode.GENERATOR), *undone(earlier)]
            factors = planner.evolve([Step(wires, moves, False), *backward], start=start)
            whole = planner.joined(factors, wires)
            own = [leg for leg in whole.legs if leg in qubits_of[position]]
            yield position, planner.select(whole, own)
