"""Stage 2: order a network's steps, so that its tensors stay small."""

from collections import defaultdict
from collections.abc import Collection

from ._bases import Basis
from ._network import Step


def cheapest_order(
    steps: list[Step], basis: Basis, keep: Collection[int] | None
) -> tuple[list[Step], int]:
    """The best of a few orders, and its cost. Wires outside `keep`, if given, are traced out."""
    sweep = _depth_first(steps, 1)
    orders = [sweep, _depth_first(steps, -1), steps]
    if keep is not None:
        orders.append(_smallest_first(sweep, keep))
    orders = [hoist_single_wires(order) for order in orders]
    costs = [_cost(order, basis, keep) for order in orders]
    return orders[costs.index(min(costs))], min(costs)


def last_steps(steps: list[Step]) -> dict[int, Step]:
    return {wire: step for step in steps for wire in step.wires}


def next_partners(steps: list[Step]) -> dict[Step, set[int]]:
    """For each step, the other wires that its own meet next."""
    partners: dict[Step, set[int]] = {}
    upcoming: dict[int, tuple[int, ...]] = {}
    for step in reversed(steps):
        partners[step] = {w for wire in step.wires for w in upcoming.get(wire, ())} - {*step.wires}
        if len(step.wires) > 1:
            upcoming.update(dict.fromkeys(step.wires, step.wires))
    return partners


def _parents(steps: list[Step]) -> dict[Step, list[Step]]:
    latest: dict[int, Step] = {}
    parents = {}
    for step in steps:
        parents[step] = [latest[wire] for wire in step.wires if wire in latest]
        latest.update(dict.fromkeys(step.wires, step))
    return parents


def _smallest_first(steps: list[Step], keep: Collection[int]) -> list[Step]:
    """Always the step that leaves the smallest tensor: a cone shrinks from both its edges."""
    parents, tensors = _parents(steps), _Tensors(steps, keep)
    children: dict[Step, dict[Step, None]] = {step: {} for step in steps}
    for step in steps:
        for parent in parents[step]:
            children[parent][step] = None
    ready = [step for step in steps if not parents[step]]
    done: dict[Step, None] = {}
    while ready:
        ready.remove(step := min(ready, key=lambda step: len(tensors.after(step))))
        tensors.advance(step)
        done[step] = None
        ready += [child for child in children[step] if all(p in done for p in parents[child])]
    return list(done)


def _depth_first(steps: list[Step], direction: int) -> list[Step]:
    """Finish all that one wire of a step needs before the other: a diagonal sweep of a cone."""
    parents = _parents(steps)
    done: dict[Step, None] = {}
    stack = list(steps)
    while stack:
        if missing := [parent for parent in parents[stack[-1]][::direction] if parent not in done]:
            stack.append(missing[0])
        else:
            done[stack.pop()] = None
    return list(done)


def hoist_single_wires(steps: list[Step]) -> list[Step]:
    """Run a one-wire step as early as it can, before its tensor is merged into a larger one."""
    runs: list[list[Step]] = [[]]
    run_of_wire: dict[int, list[Step]] = {}
    for step in steps:
        if len(step.wires) == 1:
            run_of_wire.get(step.wires[0], runs[0]).append(step)
        else:
            runs.append([step])
            run_of_wire.update(dict.fromkeys(step.wires, runs[-1]))
    return [step for run in runs for step in run]


def _cost(steps: list[Step], basis: Basis, keep: Collection[int] | None) -> int:
    tensors, total = _Tensors(steps, keep), 0
    for step in steps:
        total += basis.size(len(tensors.during(step)))
        tensors.advance(step)
    return total


class _Tensors:
    """Which wires share a tensor as steps run."""

    def __init__(self, steps: list[Step], keep: Collection[int] | None) -> None:
        self._sharing: dict[int, set[int]] = {}
        self._traced: dict[Step, set[int]] = defaultdict(set)
        for wire, step in last_steps(steps).items():
            if keep is not None and wire not in keep:
                self._traced[step].add(wire)

    def during(self, step: Step) -> set[int]:
        return set().union(*(self._sharing.get(wire, (wire,)) for wire in step.wires))

    def after(self, step: Step) -> set[int]:
        return self.during(step) - self._traced[step]

    def advance(self, step: Step) -> None:
        wires = self.after(step)
        self._sharing.update(dict.fromkeys(wires, wires))
