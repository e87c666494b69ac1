"""Order a network's couplings so that few wires are held at once.

A wire takes a *slot* of the swept tensor at its first coupling. After its last it is read and
traced out, and the slot is free for another.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._elementary import Op
from .._gate_products import POSTSELECT, RESET
from .._route import TooWideError
from ._network import QUARTER_TURN, Coupling, Network, Place, Stretch

# 4**14 numbers are a gibibyte for each sample.
MOST_SLOTS = 14


class Step(NamedTuple):
    """One-qubit gates on the first two of `slots`, and then a coupling of those two, if any.

    The other `slots` are only brought to the front, to be read.
    """

    slots: tuple[int, ...]
    gates: tuple[list[Op], list[Op]]
    turn: Op | None


class Reading(NamedTuple):
    step: int  # after this one, the group's wires are in the leading slots
    places: tuple[int, ...]  # among those slots
    last_gates: list[list[Op]]  # for each of the group's wires, still to be applied


class SweepPlan:
    """Steps and readings for one network after another, in the same slots."""

    def __init__(self, width: int) -> None:
        """Every reading is of `width` slots."""
        self.steps: list[Step] = []
        self.readings: list[Reading] = []
        self.width, self.n_slots = width, max(width, 2)
        self._free = list(range(self.n_slots))
        self._owed: dict[int, list[Op]] = {}  # by a free slot: gates that its last wire still needs

    def add(
        self,
        network: Network,
        groups: Sequence[tuple[int, ...]],
        order: Sequence[int] | None = None,
    ) -> None:
        """Read each of `groups`, finishing the wires in `order`, or else in a greedy one."""
        job = _Job(self, network, groups)
        for wire in job.greedy_order() if order is None else order:
            job.finish(wire)
        self.readings += [job.readings[index] for index in range(len(groups))]
        while self._owed:
            self.step([next(iter(self._owed))], [[]])

    def take_slot(self) -> tuple[int, list[Op]]:
        """A free slot, and the gates that put it in |0>."""
        if not self._free:
            if self.n_slots == MOST_SLOTS:
                raise TooWideError(f"a sweep would hold more than {MOST_SLOTS} wires at once")
            self._free.append(self.n_slots)
            self.n_slots += 1
        slot = self._free.pop()
        return slot, [*self._owed.pop(slot, ()), Op(RESET, ())]

    def free_slot(self, slot: int, owed: list[Op]) -> None:
        self._free.append(slot)
        if owed:
            self._owed[slot] = owed

    def step(self, slots: list[int], gates: list[list[Op]], turn: Op | None = None) -> None:
        own = [self._owed.pop(slot, []) + run for slot, run in zip(slots, gates, strict=False)]
        first, second, *_ = *own, []
        self.steps.append(Step(tuple(slots), (first, second), turn))


class _Job:
    def __init__(
        self, plan: SweepPlan, network: Network, groups: Sequence[tuple[int, ...]]
    ) -> None:
        self._plan, self._network, self._groups = plan, network, groups
        self.readings: dict[int, Reading] = {}
        n_wires = len(network.stretches)
        self._slot_of: dict[int, int] = {}  # of the wires that are held, oldest first
        self._started = 0  # as the bits of an integer
        self._entered, self._finished = [0] * n_wires, [0] * n_wires  # counts of stretches
        self._left = [sum(len(s.couplings) for s in own) for own in network.stretches]
        self._done: set[int] = set()  # couplings
        self._unread: list[list[int]] = [[] for _ in range(n_wires)]
        for index, group in enumerate(groups):
            for wire in group:
                self._unread[wire].append(index)

    def greedy_order(self) -> Iterator[int]:
        """Next, the wire that brings in the fewest others; of equals, one near the newest."""
        network = self._network
        partners = [
            list(
                dict.fromkeys(
                    network.couplings[i].other(wire).wire for s in own for i in s.couplings
                )
            )
            for wire, own in enumerate(network.stretches)
        ]
        openings = sorted(range(len(partners)), key=lambda wire: network.needs[wire].bit_count())
        for opening in openings:
            if not self._started >> opening & 1:
                yield opening
            while near := [
                wire
                for held in reversed(self._slot_of)
                for wire in (held, *partners[held], *self._fellows(held))
                if self._left[wire] or not self._started >> wire & 1
            ]:
                yield min(near, key=lambda w: (network.needs[w] & ~self._started).bit_count())

    def _fellows(self, wire: int) -> list[int]:
        return [fellow for index in self._unread[wire] for fellow in self._groups[index]]

    def finish(self, wire: int) -> None:
        for index in self._network.cone([wire], self._finished):
            if index not in self._done:
                self._done.add(index)
                self._couple(self._network.couplings[index])
        if not self._started >> wire & 1:  # it has no coupling
            gates = self._start(wire)
            self._plan.step([self._slot_of[wire]], [gates])
            self._read(wire)

    def _start(self, wire: int) -> list[Op]:
        if self._started >> wire & 1:
            return []
        self._started |= 1 << wire
        self._slot_of[wire], gates = self._plan.take_slot()
        return gates

    def _couple(self, coupling: Coupling) -> None:
        # A wire that this coupling finishes goes first, where it can be read with no further step.
        ends = sorted(
            coupling.ends, key=lambda end: (self._left[end.wire], not self._unread[end.wire])
        )
        gates = []
        for wire, stretch in ends:
            gates.append(self._start(wire))
            if self._entered[wire] == stretch:
                gates[-1] += self._network.stretches[wire][stretch].before
                self._entered[wire] += 1
            self._left[wire] -= 1
        self._plan.step([self._slot_of[end.wire] for end in ends], gates, coupling.turn)
        for wire, _ in ends:
            self._read(wire)

    def _read(self, wire: int) -> None:
        """Read the groups that this wire completes, and free the slots that are done with."""
        plan, last_gates = self._plan, self._network.last_gates
        fellows = self._fellows(wire)
        for index in list(self._unread[wire]):
            group = self._groups[index]
            if all(member in self._slot_of and not self._left[member] for member in group):
                slots = [self._slot_of[member] for member in group]
                if not {*slots} <= {*plan.steps[-1].slots[: plan.width]}:
                    plan.step(slots, [[]])
                places = tuple(map(plan.steps[-1].slots.index, slots))
                gates = [last_gates[member] for member in group]
                self.readings[index] = Reading(len(plan.steps) - 1, places, gates)
                for member in group:
                    self._unread[member].remove(index)
        for member in (wire, *fellows):
            if member in self._slot_of and not (self._left[member] or self._unread[member]):
                postselected = any(op.name == POSTSELECT for op in last_gates[member][-1:])
                plan.free_slot(
                    self._slot_of.pop(member), last_gates[member] if postselected else []
                )


def with_bonds(network: Network) -> Network:
    """The same circuit, with each coupling made through a wire of its own: a bond.

    A bond starts in |+>, meets both wires in a CZ, is turned about X by the coupling's angle, and
    is then postselected on |0>. Its two CZs commute, so a sweep may pass one wire's whole history
    before it starts on the other's. That opens rings, which no order in time can.
    """
    n_wires = len(network.stretches)
    couplings: list[Coupling] = []
    stretches = [[Stretch(s.before) for s in own] for own in network.stretches]
    last_gates = list(network.last_gates)
    for index, coupling in enumerate(network.couplings):
        stretches.append([Stretch([Op("h", ())])])
        # A CZ is a coupling and an S on each wire. The bond's two make a Z.
        last_gates.append([Op("z", ()), coupling.turn._replace(name="X"), Op(POSTSELECT, ())])
        for end in coupling.ends:
            bond, own = Place(n_wires + index, 0), stretches[end.wire][end.stretch]
            own.before = [*own.before, Op("s", ())]
            own.couplings.append(len(couplings))
            stretches[bond.wire][0].couplings.append(len(couplings))
            couplings.append(Coupling((end, bond), Op("ZZ", (), QUARTER_TURN, -1.0)))
    return Network(stretches, last_gates, couplings, network.wire_of)
