"""Stage 3: ordered steps become a plan. Equal work is done once, and like work is batched."""

import math
from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from qjax._device import on_cpu
from qjax.circuits import Circuit

from .._angle_table import AngleTable
from .._memory import fits
from .._route import TooWideError
from ._bases import PAULIS, Basis
from ._block_table import BlockTable
from ._factors import BondEnd, Factor, Factors, Leg
from ._network import Step
from ._operations import (
    Apply,
    Contract,
    Marginal,
    Measure,
    Merge,
    Open,
    Operation,
    Rotate,
    Select,
    Start,
)
from ._order import last_steps, next_partners
from ._rotations import Turn
from ._run import Batch, Output, Plan

# A CPU runs a block as one small product for each value of the other wires, up to this many.
_MOST_SMALL_PRODUCTS = 4096
# Reading k wires from amplitudes costs 4**k for each, so only wide states repay reading several.
_MOST_MEASURED_WIRES, _WIRES_FOR_EACH_MEASURED = 3, 3


class _Reluctance(NamedTuple):
    """Which of two tensors should not take a block: the fields decide in turn."""

    has_other_wires: bool  # a lone wire takes it at no cost, and is contracted at once
    misses_next_partner: bool  # beside the next partner, the next block needs no contraction
    width: int


class Planner:
    def __init__(
        self,
        circuit: Circuit,
        basis: Basis,
        most_batches: float = math.inf,
        blank: tuple[float, ...] = (),
    ) -> None:
        """A wire starts as the vector `blank`, by default |0>. Each batch is compiled apart."""
        self._circuit, self._basis, self._most_batches = circuit, basis, most_batches
        self._blank = Start((blank or basis.zero_state,))
        self._batch_of: dict[tuple[Operation, tuple[int, ...]], int] = {}
        self._copies: list[dict[tuple[Hashable, tuple[int, ...]], int]] = []
        self._entries: list[int] = []

    def add(
        self, operation: Operation, wires: Iterable[Leg], *inputs: Factor, operands: tuple = ()
    ) -> Factor:
        wires = tuple(wires)
        signature = (operation, tuple(factor.batch for factor in inputs))
        batch = self._batch_of.setdefault(signature, len(self._copies))
        if batch == len(self._copies):
            if batch >= self._most_batches:
                raise TooWideError("the cones have too many shapes to compile")
            self._copies.append({})
            basis = PAULIS if isinstance(operation, Measure | Marginal) else self._basis
            if not fits(4 * basis.size(len(wires))):
                raise TooWideError(f"a light cone needs a tensor on {len(wires)} wires or more")
            self._entries.append(basis.size(len(wires)))
        copies = self._copies[batch]
        copy = copies.setdefault((operands, tuple(factor.copy for factor in inputs)), len(copies))
        return Factor(batch, copy, wires)

    def start(self, operation: Start, wires: Iterable[int]) -> Factors:
        factor = self.add(operation, wires)
        return Factors(dict.fromkeys(factor.legs, factor))

    def evolve(
        self, steps: list[Step], keep: Collection[int] | None = None, start: Factors | None = None
    ) -> Factors:
        """Run `steps`, tracing out each wire outside `keep`, if given, after its last step."""
        factors = Factors(start or {})
        last, partners = last_steps(steps), next_partners(steps)
        for group in _together(steps, factors):
            traced = set() if keep is None else set(_ending(group, last)).difference(keep)
            if group[0].reads_data:
                factor = self._rotate(group, self.joined(factors, group[0].wires))
                factor = self.select(factor, [w for w in factor.legs if w not in traced])
            else:
                factor = self._block(group[0], factors, traced, partners[group[0]])
            factors.hold(factor)
        while (bond := factors.newest_bond()) is not None:
            self._contract(factors, BondEnd(bond, 0))
        return factors

    def joined(self, factors: Factors, wires: Iterable[int]) -> Factor:
        """One factor that holds all of `wires`."""
        wires = list(wires)
        for pair in pairwise(wires):
            for end in factors.bonds_between(*pair):
                self._contract(factors, end)
        result, *others = dict.fromkeys(factors.get(w) or self.add(self._blank, [w]) for w in wires)
        for other in others:
            result = self.add(Merge(), result.legs + other.legs, result, other)
        return result

    def select(self, factor: Factor, wires: Iterable[Leg]) -> Factor:
        wires = tuple(wires)
        if wires == factor.legs:
            return factor
        return self.add(Select(factor.axes(wires)), wires, factor)

    def expectations(self, factors: Factors, subsystems: list[tuple[int, ...]]) -> list[Factor]:
        """Of every Pauli word on each subsystem."""
        if self._basis is PAULIS:
            return [self.select(self.joined(factors, wires), wires) for wires in subsystems]
        # Each measurement reads the whole state, so a few subsystems share one.
        groups: list[dict[int, None]] = [{}]
        group_of = {}
        for wires in subsystems:
            width = len(self.joined(factors, wires).legs)
            most = min(width // _WIRES_FOR_EACH_MEASURED, _MOST_MEASURED_WIRES)
            if groups[-1] and len({*groups[-1], *wires}) > most:
                groups.append({})
            groups[-1].update(dict.fromkeys(wires))
            group_of[wires] = groups[-1]
        results = []
        for wires in subsystems:
            factor = self.joined(factors, group := group_of[wires])
            factor = self.add(Measure(factor.axes(group)), group, factor)
            results.append(self.add(Marginal(factor.axes(wires)), wires, factor))
        return results

    def _block(self, step: Step, factors: Factors, traced: set[int], partners: set[int]) -> Factor:
        """Between two tensors, a block goes into one alone, which may shrink before they meet."""
        sides = [self.joined(factors, [wire]) for wire in step.wires]
        widths = [len(side.legs) for side in sides]
        apart = sides[0] != sides[-1] and not factors.bonds_between(*step.wires)
        if not (self._basis is PAULIS and apart and max(widths) > 1):
            return self._apply(step, self.joined(factors, step.wires), traced)

        def cost_of_taking_the_block(side: int) -> _Reluctance:
            legs = sides[side].legs
            return _Reluctance(len(legs) > 1, partners.isdisjoint(legs), len(legs))

        near, far = sorted((0, 1), key=cost_of_taking_the_block)
        end = factors.open_bond(sides[far], step.wires[far])
        factor = factors.hold(self._apply(step, sides[near], traced, (near, end)))
        return self._contract(factors, end.other) if widths[near] == 1 else factor

    def _apply(
        self, step: Step, factor: Factor, traced: set[int], bond: tuple[int, BondEnd] | None = None
    ) -> Factor:
        """A `bond` is the place of the one input that the factor holds, and the other's end."""
        kept: list[Leg] = [wire for wire in step.wires if wire not in traced]
        others = [wire for wire in factor.legs if wire not in step.wires]
        mask, block = tuple(w in kept for w in step.wires), (step.wires, tuple(step.moves))
        first = self._basis.size(len(others)) > _MOST_SMALL_PRODUCTS or not on_cpu()
        if bond is None:
            operation = Apply(factor.axes(step.wires), mask, first)
        else:
            place, end = bond
            operation = Open(factor.axes([step.wires[place]]), mask, first or not others, place)
            kept.append(end)
        wires = kept + others if first else others + kept
        return self.add(operation, wires, factor, operands=(block,))

    def _contract(self, factors: Factors, end: BondEnd) -> Factor:
        ends = (end, end.other)
        left, right = map(factors.pop, ends)
        wires = [wire for wire in left.legs + right.legs if wire not in ends]
        operation = Contract((left.legs.index(end), right.legs.index(end.other)))
        return factors.hold(self.add(operation, wires, left, right))

    def _rotate(self, steps: list[Step], factor: Factor) -> Factor:
        turns, angles = [], []
        for step in sorted(steps, key=lambda step: factor.axes(step.wires)):
            ((position, mode),) = step.moves
            for word, weight in self._circuit.gates[position].kind.generator.items():
                if word.strip("I") or self._basis is not PAULIS:  # a global phase moves no word
                    turns.append(Turn(factor.axes(step.wires), word, mode.direction))
                    angles.append((position, weight))
        return self.add(Rotate(tuple(turns)), factor.legs, factor, operands=tuple(angles))

    def finish(self, outputs: Iterable[Output], width: int) -> Plan:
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
            tuple(outputs),
            width,
        )


def _together(steps: list[Step], factors: Factors) -> Iterator[list[Step]]:
    """Steps one at a time, but two in a row that turn different wires of one tensor as a pair."""
    waiting = steps[::-1]
    while waiting:
        group = [waiting.pop(), *waiting[-1:]]
        wires = [wire for step in group for wire in step.wires]
        paired = len(set(wires)) == len(wires) == len(group) == 2 and all(
            s.reads_data for s in group
        )
        if paired and wires[0] in factors and factors[wires[0]] is factors.get(wires[1]):
            yield [group[0], waiting.pop()]
        else:
            yield group[:1]


def _ending(steps: list[Step], last: dict[int, Step]) -> Iterator[int]:
    return (wire for step in steps for wire in step.wires if last[wire] is step)
