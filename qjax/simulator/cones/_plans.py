"""Plans for Pauli expectations: of a circuit's own state, and of states that are given."""

import math
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qjax._device import plan_cache
from qjax.circuits import Circuit, Cone, light_cone
from qjax.circuits._internal import gate_cone

from .._words import Subsystems, words_on
from ._bases import AMPLITUDES, PAULIS, Basis
from ._batches import Planner
from ._factors import Factor
from ._network import Mode, Move, Step, fuse, undone
from ._operations import Start
from ._order import cheapest_order
from ._run import Output, Plan


@lru_cache(maxsize=64)
def subsystem_cones(circuit: Circuit, subsystems: Subsystems, noisy: bool) -> tuple[Cone, ...]:
    return tuple(light_cone(circuit, wires, noisy=noisy) for wires in subsystems)


@lru_cache(maxsize=16)
def gate_cones(circuit: Circuit, positions: tuple[int, ...]) -> tuple[Cone, ...]:
    return tuple(gate_cone(circuit, position) for position in positions)


class _Job(NamedTuple):
    """One run of steps, which serves some of the subsystems."""

    subsystems: list[tuple[int, ...]]
    steps: list[Step]
    keep: set[int] | None  # in the Pauli basis, the wires that are not traced out
    cost: int


def expectation_plan(
    circuit: Circuit, subsystems: Subsystems, noisy: bool, most_batches: float = math.inf
) -> Plan:
    """Every Pauli word on each subsystem. Noise needs the Pauli basis; else the cheaper wins."""
    cones = subsystem_cones(circuit, subsystems, noisy)
    widest = max(cones, key=lambda cone: len(cone.gates))

    def cost_of_the_widest(basis: Basis) -> int:
        return _job(circuit, [widest.wires], widest, basis, noisy).cost

    basis = PAULIS if noisy else min((PAULIS, AMPLITUDES), key=cost_of_the_widest)
    key = _by_entanglers(circuit) if basis is PAULIS else lambda cone: cone.qubits
    planner = Planner(circuit, basis, most_batches)
    found: dict[tuple[int, ...], Factor] = {}
    for members, cone in _merged(circuit, cones, key, noisy):
        job = _job(circuit, members, cone, basis, noisy)
        results = planner.expectations(planner.evolve(job.steps, job.keep), members)
        found.update(zip(members, results, strict=True))
    outputs = (Output(found[wires].batch, found[wires].copy) for wires in subsystems)
    return planner.finish(outputs, max(cone.width for cone in cones))


def _job(
    circuit: Circuit, members: list[tuple[int, ...]], cone: Cone, basis: Basis, noisy: bool
) -> _Job:
    modes = (Mode.FORWARD, Mode.NOISE) if noisy else (Mode.FORWARD,)
    moves = [Move(position, mode) for position in cone.gates for mode in modes]
    keep = set(cone.wires) if basis is PAULIS else None
    steps, cost = cheapest_order(fuse(circuit, moves), basis, keep)
    readout = 0 if basis is PAULIS else len(members) * basis.size(cone.width)
    return _Job(members, steps, keep, cost + readout)


class Observables(NamedTuple):
    """A plan for U†PU in the Pauli basis, with a word P in place of each sample."""

    plan: Plan
    outputs: list[Factor]
    words: dict[tuple[int, ...], tuple[int, np.ndarray]]  # each subsystem's output and words


@plan_cache(maxsize=16)
def observable_plan(circuit: Circuit, subsystems: Subsystems) -> Observables:
    planner, words = Planner(circuit, PAULIS, blank=(1, 0, 0, 0)), {}
    outputs: list[Factor] = []
    cones = subsystem_cones(circuit, subsystems, False)
    for members, cone in _merged(circuit, cones, _by_entanglers(circuit), False):
        start = planner.start(Start(tuple(map(tuple, np.eye(4 ** len(cone.wires))))), cone.wires)
        factors = planner.evolve(fuse(circuit, undone(cone.gates)), start=start)
        for wires in members:
            places = tuple(map(cone.wires.index, wires))
            words[wires] = len(outputs), words_on(places, len(cone.wires))
        outputs.append(planner.joined(factors, cone.qubits))
    width = max(len(factor.legs) for factor in outputs)
    plan = planner.finish((Output(factor.batch, factor.copy) for factor in outputs), width)
    return Observables(plan, outputs, words)


def _by_entanglers(circuit: Circuit) -> Callable[[Cone], Hashable]:
    """Cones match if they end in one block and hold the same two-qubit gates."""

    def key(cone: Cone) -> Hashable:
        pairs = tuple(at for at in cone.gates if len(circuit.gates[at].wires) == 2)
        in_last_pair = pairs and set(cone.wires) <= set(circuit.gates[pairs[-1]].wires)
        return (True, pairs) if in_last_pair else (False, cone.wires)

    return key


def _merged(
    circuit: Circuit, cones: tuple[Cone, ...], key: Callable[[Cone], Hashable], noisy: bool
) -> Iterator[tuple[list[tuple[int, ...]], Cone]]:
    """Cones that match under `key` run as one. Each comes with the subsystems that it serves."""
    groups: dict[Hashable, list[Cone]] = {}
    for cone in cones:
        groups.setdefault(key(cone), []).append(cone)
    for matching in groups.values():
        members = [cone.wires for cone in matching]
        wires = dict.fromkeys(wire for member in members for wire in member)
        yield (
            members,
            matching[0] if len(matching) == 1 else light_cone(circuit, wires, noisy=noisy),
        )
