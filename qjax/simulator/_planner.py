"""Turn scheduled steps into a plan: equal work is done once, and like work is batched."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from qjax.circuits import Circuit

from ._angle_table import AngleTable
from ._bases import PAULIS, Basis
from ._block_table import BlockTable
from ._memory import on_cpu
from ._operations import (
    Apply,
    Contract,
    Given,
    Marginal,
    Measure,
    Merge,
    Open,
    Operation,
    Rotate,
    Select,
    Start,
)
from ._plan import Batch, Plan
from ._register import Factor, Register
from ._rotations import Turn
from ._schedule import Step, last_steps, next_partners

_MOST_SMALL_PRODUCTS = 4096
_MOST_MEASURED_WIRES = 3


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
        return Register(dict.fromkeys(factor.wires, factor))

    def evolve(
        self, steps: list[Step], keep: Collection[int] | None = None, start: Register | None = None
    ) -> Register:
        """Run `steps`, tracing out each wire outside `keep`, if given, after its last step."""
        register = Register(start or {})
        last, partners = last_steps(steps), next_partners(steps)
        for group in _together(steps, register):
            traced = set() if keep is None else set(_ending(group, last)).difference(keep)
            if group[0].reads_data:
                factor = self._rotate(group, self.joined(register, group[0].wires))
                factor = self.select(factor, [w for w in factor.wires if w not in traced])
            else:
                factor = self._block(group[0], register, traced, partners[group[0]])
            register.hold(factor)
        while (end := min(register, default=0)) < 0:
            self._contract(register, end)
        return register

    def joined(self, register: Register, wires: Iterable[int]) -> Factor:
        """One factor that holds all of `wires`."""
        wires = list(wires)
        for pair in pairwise(wires):
            for end in register.links_between(*pair):
                self._contract(register, end)
        factors = dict.fromkeys(register.get(w) or self.add(self._blank, [w]) for w in wires)
        result, *others = factors
        for other in others:
            result = self.add(Merge(), result.wires + other.wires, result, other)
        return result

    def select(self, factor: Factor, wires: Iterable[int]) -> Factor:
        wires = tuple(wires)
        if wires == factor.wires:
            return factor
        return self.add(Select(factor.axes(wires)), wires, factor)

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
            factor = self.add(Measure(factor.axes(group)), group, factor)
            results.append(self.add(Marginal(factor.axes(wires)), wires, factor))
        return results

    def _block(
        self, step: Step, register: Register, traced: set[int], partners: set[int]
    ) -> Factor:
        """Between two tensors, a block goes into one alone, which may shrink before they meet."""
        sides = [self.joined(register, [wire]) for wire in step.wires]
        widths = [len(side.wires) for side in sides]
        apart = sides[0] != sides[-1] and not register.links_between(*step.wires)
        if not (self._basis is PAULIS and apart and max(widths) > 1):
            return self._apply(step, self.joined(register, step.wires), traced)
        near, far = sorted(
            (0, 1), key=lambda i: (widths[i] > 1, partners.isdisjoint(sides[i].wires), widths[i])
        )
        end = register.open_link(sides[far], step.wires[far])
        factor = register.hold(self._apply(step, sides[near], traced, (near, end)))
        return self._contract(register, end ^ 1) if widths[near] == 1 else factor

    def _apply(
        self, step: Step, factor: Factor, traced: set[int], link: tuple[int, int] | None = None
    ) -> Factor:
        """A `link` is the place of the one input that the factor holds, and the other's end."""
        kept = [wire for wire in step.wires if wire not in traced]
        others = [wire for wire in factor.wires if wire not in step.wires]
        mask, block = tuple(w in kept for w in step.wires), (step.wires, tuple(step.moves))
        first = self._basis.size(len(others)) > _MOST_SMALL_PRODUCTS or not on_cpu()
        if link is None:
            operation = Apply(factor.axes(step.wires), mask, first)
        else:
            place, end = link
            operation = Open(factor.axes([step.wires[place]]), mask, first or not others, place)
            kept.append(end)
        wires = kept + others if first else others + kept
        return self.add(operation, wires, factor, operands=(block,))

    def _contract(self, register: Register, end: int) -> Factor:
        ends = (end, end ^ 1)
        left, right = map(register.pop, ends)
        wires = [wire for wire in left.wires + right.wires if wire not in ends]
        operation = Contract((left.wires.index(end), right.wires.index(end ^ 1)))
        return register.hold(self.add(operation, wires, left, right))

    def _rotate(self, steps: list[Step], factor: Factor) -> Factor:
        turns, angles = [], []
        for step in sorted(steps, key=lambda step: factor.axes(step.wires)):
            ((position, direction),) = step.moves
            for word, weight in self._circuit.gates[position].kind.generator.items():
                if word.strip("I") or self._basis is not PAULIS:  # a global phase moves no word
                    turns.append(Turn(factor.axes(step.wires), word, direction))
                    angles.append((position, weight))
        return self.add(Rotate(tuple(turns)), factor.wires, factor, operands=tuple(angles))

    def finish(self, outputs: Iterable[Factor], width: int) -> Plan:
        tables: dict[type, dict[Any, int]] = {Apply: {}, Rotate: {}}
        tables[Open] = tables[Apply]
        batches = []
        for (operation, sources), index in self._batch_of.items():
            table = tables.get(type(operation), {})
            operands, rows = zip(*self._copies[index], strict=True)
            slots = [[table.setdefault(operand, len(table)) for operand in own] for own in operands]
            inputs = tuple(zip(sources, np.array(rows).T, strict=True))
            batches.append(Batch(operation, inputs, np.array(slots, int), self._entries[index]))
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
