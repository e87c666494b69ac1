"""Turn scheduled steps into a plan: equal work is done once, and like work is batched."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from qjax.circuits import Circuit

from ._angle_table import AngleTable
from ._bases import PAULIS, Basis
from ._block_table import BlockTable
from ._operations import Apply, Measure, Merge, Operation, Rotate, Select, Start
from ._plan import Batch, Plan
from ._schedule import Step, last_steps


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
        self, operation: Operation, wires: Iterable[int], *inputs: Factor, operand: Hashable = None
    ) -> Factor:
        wires = tuple(wires)
        signature = (operation, tuple(factor.batch for factor in inputs))
        batch = self._batch_of.setdefault(signature, len(self._copies))
        if batch == len(self._copies):
            self._copies.append({})
            basis = PAULIS if isinstance(operation, Measure) else self._basis
            self._entries.append(basis.size(len(wires)))
        copies = self._copies[batch]
        copy = copies.setdefault((operand, tuple(factor.copy for factor in inputs)), len(copies))
        return Factor(batch, copy, wires)

    def evolve(
        self, steps: list[Step], keep: Collection[int] | None = None, start: Factor | None = None
    ) -> Register:
        """Run `steps`, tracing out each wire outside `keep`, if given, after its last step."""
        register = dict.fromkeys(start.wires, start) if start else {}
        last = last_steps(steps)
        for step in steps:
            factor = self.joined(register, step.wires)
            kept = [w for w in step.wires if keep is None or w in keep or last[w] is not step]
            factor = (self._rotate if step.reads_data else self._apply)(step, factor, kept)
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

    def expectations(self, register: Register, wires: tuple[int, ...]) -> Factor:
        """Of every Pauli word on `wires`."""
        factor = self.joined(register, wires)
        if self._basis is PAULIS:
            return self.select(factor, wires)
        return self.add(Measure(_axes(factor, wires)), wires, factor)

    def _apply(self, step: Step, factor: Factor, kept: list[int]) -> Factor:
        operation = Apply(_axes(factor, step.wires), tuple(wire in kept for wire in step.wires))
        others = [wire for wire in factor.wires if wire not in step.wires]
        return self.add(operation, kept + others, factor, operand=(step.wires, tuple(step.moves)))

    def _rotate(self, step: Step, factor: Factor, kept: list[int]) -> Factor:
        ((position, direction),) = step.moves
        for word, weight in self._circuit.gates[position].kind.generator.items():
            if word.strip("I") or self._basis is not PAULIS:  # a global phase leaves words alone
                operation = Rotate(_axes(factor, step.wires), word, direction)
                factor = self.add(operation, factor.wires, factor, operand=(position, weight))
        return self.select(factor, [w for w in factor.wires if w in kept or w not in step.wires])

    def finish(self, outputs: Iterable[Factor], width: int) -> Plan:
        tables: dict[type, dict[Any, int]] = {Apply: {}, Rotate: {}}
        batches = []
        for (operation, sources), index in self._batch_of.items():
            table = tables.get(type(operation), {})
            copies = self._copies[index]
            operands = np.array([table.setdefault(operand, len(table)) for operand, _ in copies])
            inputs = zip(sources, np.array([rows for _, rows in copies]).T, strict=True)
            batches.append(Batch(operation, tuple(inputs), operands, self._entries[index]))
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


def _axes(factor: Factor, wires: Iterable[int]) -> tuple[int, ...]:
    return tuple(map(factor.wires.index, wires))
