"""The plans that kernels and models ask for."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qjax.circuits import Circuit, Cone, light_cone

from ._bases import AMPLITUDES, PAULIS, Basis
from ._operations import Given, Start
from ._plan import Plan
from ._planner import Planner
from ._register import Factor
from ._schedule import (
    FORWARD,
    GENERATOR,
    INVERSE,
    NOISE,
    Move,
    Step,
    cheapest_order,
    fuse,
    hoist_single_wires,
)

Subsystems = tuple[tuple[int, ...], ...]
_WIDEST_REGISTER = 40  # past this, not worth scheduling as an alternative
_WIDTH_WORTH_A_SHAPE = 4
_cached = lru_cache(maxsize=64)


class _Job(NamedTuple):
    """One run of steps, which serves some of the subsystems."""

    subsystems: list[tuple[int, ...]]
    steps: list[Step]
    keep: set[int] | None
    cost: int


@_cached
def subsystem_cones(
    circuit: Circuit, subsystems: Subsystems, noisy: bool = False
) -> tuple[Cone, ...]:
    return tuple(light_cone(circuit, wires, noisy=noisy) for wires in subsystems)


@_cached
def state_plan(circuit: Circuit, given: bool = False) -> Plan:
    """The whole register's amplitudes, from |0...0> or from `given` ones."""
    planner, wires = Planner(circuit, AMPLITUDES), range(circuit.n_qubits)
    steps = fuse(circuit, map(Move, range(len(circuit.gates))))
    start = planner.start(Given(), wires) if given else None
    register = planner.evolve(cheapest_order(steps, AMPLITUDES, None)[0], start=start)
    return planner.finish([planner.select(planner.joined(register, wires), wires)], len(wires))


@_cached
def expectation_plan(circuit: Circuit, subsystems: Subsystems, given: bool = False) -> Plan:
    """Every Pauli word's expectation on each subsystem, by the cheapest of three routes."""
    routes: list[tuple[Basis, list[_Job]]] = []
    if not given:
        routes.append((PAULIS, _jobs(circuit, subsystems, PAULIS, _entanglers(circuit))))
        routes.append((AMPLITUDES, _jobs(circuit, subsystems, AMPLITUDES, lambda c: c.qubits)))
    if given or circuit.n_qubits <= _WIDEST_REGISTER:
        routes.append((AMPLITUDES, _jobs(circuit, subsystems, AMPLITUDES, lambda _: None)))
    basis, jobs = min(routes, key=lambda route: sum(job.cost for job in route[1]))

    planner = Planner(circuit, basis)
    outputs: dict[tuple[int, ...], Factor] = {}
    start = planner.start(Given(), range(circuit.n_qubits)) if given else None
    for job in jobs:
        register = planner.evolve(job.steps, job.keep, start)
        outputs.update(
            zip(job.subsystems, planner.expectations(register, job.subsystems), strict=True)
        )
    widest = max(cone.width for cone in subsystem_cones(circuit, subsystems))
    return planner.finish(
        map(outputs.__getitem__, subsystems), circuit.n_qubits if given else widest
    )


@_cached
def noisy_plan(circuit: Circuit, subsystems: Subsystems) -> Plan:
    """As `expectation_plan`, with a channel on the wires of each gate, after it."""
    planner, outputs = Planner(circuit, PAULIS), []
    cones = subsystem_cones(circuit, subsystems, noisy=True)
    for cone in cones:
        moves = [Move(position, mode) for position in cone.gates for mode in (FORWARD, NOISE)]
        steps, _ = cheapest_order(fuse(circuit, moves), PAULIS, cone.wires)
        outputs += planner.expectations(planner.evolve(steps, cone.wires), [cone.wires])
    return planner.finish(outputs, max(cone.width for cone in cones))


@_cached
def generator_plan(circuit: Circuit, cones: tuple[Cone, ...]) -> Plan:
    """U†BU|0> on each cone, where B generates its last gate and U is the gates before."""
    block_of = {
        move.position: step
        for step in fuse(circuit, map(Move, range(len(circuit.gates))))
        for move in step.moves
    }
    few = 2 * len(cones) < sum(bool(gate.indices("parameter")) for gate in circuit.gates)
    of_block: dict[Step, list[Cone]] = {}
    for cone in cones:
        of_block.setdefault(block_of[cone.gates[-1]], []).append(cone)
    joint: dict[tuple, list[Cone]] = {}
    for block, fellows in of_block.items():
        for cone in fellows:
            joint.setdefault((block, _host_qubits(cone, fellows, few)), []).append(cone)
    planner, outputs = Planner(circuit, AMPLITUDES), {}
    for (block, _), members in joint.items():
        ends = {cone.gates[-1]: cone.qubits for cone in members}
        gates = {position for cone in members for position in cone.gates}
        inside = [move.position for move in block.moves if move.position in gates]
        earlier = sorted(gates.difference(inside))
        wires = tuple(w for w in block.wires if any(w in circuit.gates[at].wires for at in inside))
        steps = [*fuse(circuit, map(Move, earlier)), last := Step(wires, [], False)]
        forward = [step for step in cheapest_order(steps, AMPLITUDES, None)[0] if step is not last]
        start = planner.evolve(forward)
        backward = hoist_single_wires([step.undone() for step in reversed(forward)])
        for index, position in enumerate(inside):
            if position in ends:
                moves = [
                    *map(Move, inside[:index]),
                    Move(position, GENERATOR),
                    *_undone(inside[:index]),
                ]
                register = planner.evolve([Step(wires, moves, False), *backward], start=start)
                whole = planner.joined(register, wires)
                outputs[position] = planner.select(
                    whole, filter(ends[position].__contains__, whole.wires)
                )
    return planner.finish((outputs[cone.gates[-1]] for cone in cones), max(c.width for c in cones))


def _host_qubits(cone: Cone, fellows: list[Cone], few: bool) -> tuple[int, ...]:
    """Where a Fisher term runs: in its block's widest cone that holds its own; tiny ones together.

    Fewer shapes compile much sooner. If `few` terms were picked to save time, each keeps its own.
    """
    hosts = [cone] if few else [other for other in fellows if {*cone} <= {*other}]
    widest = max(hosts, key=len)
    return widest.qubits if widest.width >= _WIDTH_WORTH_A_SHAPE else ()


class Observables(NamedTuple):
    """A plan for U†PU in the Pauli basis, with a word P in place of each sample."""

    plan: Plan
    outputs: list[Factor]
    words: dict[tuple[int, ...], tuple[int, np.ndarray]]  # each subsystem's output and words


@_cached
def observable_plan(circuit: Circuit, subsystems: Subsystems) -> Observables:
    planner, words = Planner(circuit, PAULIS, blank=(1, 0, 0, 0)), {}
    outputs: list[Factor] = []
    for members, cone in _merged_cones(circuit, subsystems, _entanglers(circuit)):
        start = planner.start(Start(tuple(map(tuple, np.eye(4 ** len(cone.wires))))), cone.wires)
        register = planner.evolve(fuse(circuit, _undone(cone.gates)), start=start)
        for wires in members:
            places = 4 ** np.array([cone.wires[::-1].index(wire) for wire in wires])
            words[wires] = (
                len(outputs),
                places @ np.indices((4,) * len(wires)).reshape(len(wires), -1),
            )
        outputs.append(planner.joined(register, cone.qubits))
    return Observables(planner.finish(outputs, max(len(f.wires) for f in outputs)), outputs, words)


def _undone(positions: Sequence[int]) -> list[Move]:
    return [Move(position, INVERSE) for position in reversed(positions)]


def _entanglers(circuit: Circuit) -> Callable[[Cone], Hashable]:
    """Cones match if they end in one block and hold the same two-qubit gates."""

    def key(cone: Cone) -> Hashable:
        pairs = tuple(at for at in cone.gates if len(circuit.gates[at].wires) == 2)
        in_last_pair = pairs and set(cone.wires) <= set(circuit.gates[pairs[-1]].wires)
        return (True, pairs) if in_last_pair else (False, cone.wires)

    return key


def _merged_cones(
    circuit: Circuit, subsystems: Subsystems, key: Callable[[Cone], Hashable]
) -> Iterable[tuple[list[tuple[int, ...]], Cone]]:
    groups: dict[Hashable, list[Cone]] = {}
    for cone in subsystem_cones(circuit, subsystems):
        groups.setdefault(key(cone), []).append(cone)
    for cones in groups.values():
        members = [cone.wires for cone in cones]
        wires = dict.fromkeys(wire for member in members for wire in member)
        yield members, cones[0] if len(cones) == 1 else light_cone(circuit, wires)


def _jobs(
    circuit: Circuit, subsystems: Subsystems, basis: Basis, key: Callable[[Cone], Hashable]
) -> list[_Job]:
    jobs = []
    for members, cone in _merged_cones(circuit, subsystems, key):
        keep = set(cone.wires) if basis is PAULIS else None
        steps, cost = cheapest_order(fuse(circuit, map(Move, cone.gates)), basis, keep)
        readout = 0 if basis is PAULIS else len(members) * basis.size(cone.width)
        jobs.append(_Job(members, steps, keep, cost + readout))
    return jobs
