"""Turn scheduled steps into a plan: equal work is done once, and like work is batched."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from qjax.circuits import Circuit

from ._angle_table import AngleTable
from ._bases import PAULIS, Basis
from ._block_table import BlockTable
from ._memory import on_cpu
from ._operations import (
    Absorb,
    Apply,
    Given,
    Marginal,
    Measure,
    Merge,
    Operation,
    Rotate,
    Select,
    Start,
)
from ._plan import Batch, Plan
from ._rotations import Turn
from ._schedule import Step, last_steps

_MOST_SMALL_PRODUCTS = 4096
_MOST_MEASURED_WIRES = 3


class Factor(NamedTuple):
    """A tensor on some wires. Wires that no gate has joined stay in separate factors."""

    batch: int
    copy: int
    wires: tuple[int, ...]


Register = dict[int, Factor]  # the factor that holds each wire


class Planner:
    def __init__(self, circuit: Circuit, basis: Basis, blank: tuple[float, ...] = ()) -> None:
        """A wire starts as the vector `blank`, by default |0>."""
        self._circuit, self._basis = circuit, basis
        self._blank = Start((blank or basis.zero_state,))
        self._batch_of: dict[tuple[Operation, tuple[int, ...]], int] = {}
        self._copies: list[dict[tuple[Hashable, tuple[int, ...]], int]] = []
        self._entries: list[int] = []

    def add(
        self, operation: Operation, wires: Iterable[int], *inputs: Factor, operands: tuple = ()
    ) -> Factor:
        wires = tuple(wires)
        signature = (operation, tuple(factor.batch for factor in inputs))
        batch = self._batch_of.setdefault(signature, len(self._copies))
        if batch == len(self._copies):
            self._copies.append({})
            basis = PAULIS if isinstance(operation, Measure | Marginal) else self._basis
            self._entries.append(basis.size(len(wires)))
        copies = self._copies[batch]
        copy = copies.setdefault((operands, tuple(factor.copy for factor in inputs)), len(copies))
        return Factor(batch, copy, wires)

    def start(self, operation: Given | Start, wires: Iterable[int]) -> Register:
        factor = self.add(operation, wires)
        return dict.fromkeys(factor.wires, factor)

    def evolve(
        self, steps: list[Step], keep: Collection[int] | None = None, start: Register | None = None
    ) -> Register:
        """Run `steps`, tracing out each wire outside `keep`, if given, after its last step."""
        register = dict(start or {})
        last = last_steps(steps)
        for group in _together(steps, register):
            traced = set() if keep is None else set(_ending(group, last)).difference(keep)
            if group[0].reads_data:
                factor = self._rotate(group, self.joined(register, group[0].wires))
                factor = self.select(factor, [w for w in factor.wires if w not in traced])
            else:
                factor = self._apply(group[0], register, traced)
            register.update(dict.fromkeys(factor.wires, factor))
        return register

    def joined(self, register: Register, wires: Iterable[int]) -> Factor:
        """One factor that holds all of `wires`."""
        factors = dict.fromkeys(register.get(w) or self.add(self._blank, [w]) for w in wires)
        result, *others = factors
        for other in others:
            result = self.add(Merge(), result.wires + other.wires, result, other)
        return result

    def select(self, factor: Factor, wires: Iterable[int]) -> Factor:
        wires = tuple(wires)
        if wires == factor.wires:
            return factor
        return self.add(Select(_axes(factor, wires)), wires, factor)

    def expectations(self, register: Register, subsystems: list[tuple[int, ...]]) -> list[Factor]:
        """Of every Pauli word on each subsystem."""
        if self._basis is PAULIS:
            return [self.select(self.joined(register, wires), wires) for wires in subsystems]
        # Each measurement reads the whole state, so a few subsystems share one.
        groups: list[dict[int, None]] = [{}]
        group_of = {}
        for wires in subsystems:
            most = min(len(self.joined(register, wires).wires) // 3, _MOST_MEASURED_WIRES)
            if groups[-1] and len({*groups[-1], *wires}) > most:
                groups.append({})
            groups[-1].update(dict.fromkeys(wires))
            group_of[wires] = groups[-1]
        results = []
        for wires in subsystems:
            factor = self.joined(register, group := group_of[wires])
            factor = self.add(Measure(_axes(factor, group)), group, factor)
            results.append(self.add(Marginal(_axes(factor, wires)), wires, factor))
        return results

    def _apply(self, step: Step, register: Register, traced: set[int]) -> Factor:
        kept = [wire for wire in step.wires if wire not in traced]
        mask, block = tuple(w in kept for w in step.wires), ((step.wires, tuple(step.moves)),)
        factors = [self.joined(register, [wire]) for wire in step.wires]
        lone = [len(factor.wires) == 1 for factor in factors]
        if self._basis is PAULIS and sorted(lone) == [False, True]:
            places = (lone.index(True), lone.index(False))
            wires, wire = factors[places[1]].wires, step.wires[places[1]]
            absorb = Absorb(places, mask, False, wires.index(wire))
            return self.add(
                absorb, [w for w in wires if w != wire] + kept, *factors, operands=block
            )
        factor = self.joined(register, step.wires)
        others = [wire for wire in factor.wires if wire not in step.wires]
        first = self._basis.size(len(others)) > _MOST_SMALL_PRODUCTS or not on_cpu()
        operation = Apply(_axes(factor, step.wires), mask, first)
        return self.add(
            operation, kept + others if first else others + kept, factor, operands=block
        )

    def _rotate(self, steps: list[Step], factor: Factor) -> Factor:
        turns, angles = [], []
        for step in steps:
            ((position, direction),) = step.moves
            for word, weight in self._circuit.gates[position].kind.generator.items():
                if word.strip("I") or self._basis is not PAULIS:  # a global phase moves no word
                    turns.append(Turn(_axes(factor, step.wires), word, direction))
                    angles.append((position, weight))
        return self.add(Rotate(tuple(turns)), factor.wires, factor, operands=tuple(angles))

    def finish(self, outputs: Iterable[Factor], width: int) -> Plan:
        tables: dict[type, dict[Any, int]] = {Apply: {}, Rotate: {}}
        tables[Absorb] = tables[Apply]
        batches = []
        for (operation, sources), index in self._batch_of.items():
            table = tables.get(type(operation), {})
            operands, rows = zip(*self._copies[index], strict=True)
            slots = tuple(
                np.array([table.setdefault(operand, len(table)) for operand in column])
                for column in zip(*operands, strict=True)
            )
            inputs = tuple(zip(sources, np.array(rows).T, strict=True))
            batches.append(Batch(operation, inputs, slots, len(rows), self._entries[index]))
        gates: Any = self._circuit.gates
        angles = [gates[at].angle * (weight * self._basis.rate) for at, weight in tables[Rotate]]
        return Plan(
            self._basis,
            tuple(batches),
            BlockTable(self._circuit, list(tables[Apply])) if tables[Apply] else None,
            AngleTable(angles) if angles else None,
            tuple((factor.batch, factor.copy) for factor in outputs),
            width,
        )


def _together(steps: list[Step], register: Register) -> Iterator[list[Step]]:
    """Steps one at a time, but two in a row that turn different wires of one tensor as a pair."""
    waiting = steps[::-1]
    while waiting:
        group = [waiting.pop(), *waiting[-1:]]
        wires = [wire for step in group for wire in step.wires]
        paired = len(set(wires)) == len(wires) == len(group) == 2 and all(
            s.reads_data for s in group
        )
        if paired and wires[0] in register and register[wires[0]] is register.get(wires[1]):
            yield [group[0], waiting.pop()]
        else:
            yield group[:1]


def _ending(steps: list[Step], last: dict[int, Step]) -> Iterator[int]:
    return (wire for step in steps for wire in step.wires if last[wire] is step)


def _axes(factor: Factor, wires: Iterable[int]) -> tuple[int, ...]:
    return tuple(map(factor.wires.index, wires))
