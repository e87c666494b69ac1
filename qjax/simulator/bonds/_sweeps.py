"""Run a sweep: one scan over a tensor of Pauli expectations, with one axis of 4 for each slot."""

from functools import cached_property
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import real_dtype
from qjax.circuits import Circuit, Params

from .._density import pauli_derivative
from .._elementary import Op
from .._gate_products import ONE_WIRE_PAULIS, RunsOfGates
from .._indexing import take
from .._route import Cost, Expectations, TooWideError
from .._scan import scan
from .._tensors import Shuffle, mix, pair_up, repeated, shuffled
from .._words import Subsystems, word_rows
from ._network import network_of
from ._sweep_plan import MOST_SLOTS, SweepPlan, with_bonds
from ._turns import cos_sin_of
from ._wire_order import narrowest_line

# A ZZ rotation mixes each word with the one whose letters are swapped, I with Z and X with Y.
_ZZ_SIGNS = pauli_derivative("ZZ").sum(axis=1).reshape(16, 1, 1)


class _Step(NamedTuple):
    shuffle: Shuffle
    gates: list[Array]  # two of (4, 4, samples)
    cos: Array
    sin: Array


def _gates(gates: list[Array], tensor: Array) -> Array:
    n_samples = tensor.shape[-1]
    first = mix(gates[0], tensor.reshape(4, -1, n_samples))
    second = repeated(gates[1], 0, 4)
    return mix(second, first.reshape(4, 4, -1, n_samples)).reshape(tensor.shape)


def _coupled(cos: Array, sin: Array, tensor: Array) -> Array:
    words, signs = tensor.reshape(16, -1, tensor.shape[-1]), _ZZ_SIGNS.astype(tensor.dtype)
    return (jnp.where(signs == 0, 1, cos) * words + signs * sin * words[::-1]).reshape(tensor.shape)


def _advanced(tensor: Array, step: _Step) -> Array:
    return _coupled(step.cos, step.sin, _gates(step.gates, shuffled(step.shuffle, tensor)))


def _pulled_back(outlook: Array, step: _Step) -> Array:
    """The transpose of `_advanced`."""
    uncoupled = _coupled(step.cos, -step.sin, outlook)
    return shuffled(
        step.shuffle.inverse(), _gates([own.swapaxes(0, 1) for own in step.gates], uncoupled)
    )


class Sweep(RunsOfGates, Expectations):
    """Every Pauli word on each subsystem.

    Without bonds, later gates cannot change a finished wire, so it is read on the way. With bonds
    they can, and a second scan from the far end gives what each reading must be weighted by.
    """

    _form = ONE_WIRE_PAULIS

    def __init__(self, name: str, plan: SweepPlan, subsystems: Subsystems, bonds: bool) -> None:
        self.name, self.widest = name, f"a sweep holds {plan.n_slots} wires at once"
        self._plan, self._subsystems, self._bonds = plan, subsystems, bonds
        last_gates: list[list[list[Op]]] = [[[] for _ in plan.readings] for _ in range(plan.width)]
        for index, reading in enumerate(plan.readings):
            for place, gates in zip(reading.places, reading.last_gates, strict=True):
                last_gates[place][index] = gates
        self._runs = [step.gates[side] for side in (0, 1) for step in plan.steps]
        self._runs += [run for runs in last_gates for run in runs]

    @cached_property
    def cost(self) -> Cost:
        size, steps = 4**self._plan.n_slots, len(self._plan.steps)
        products, passes = self.floats_for_products, 1 + self._bonds
        held = products + steps * (size * self._bonds + 4**self._plan.width)
        return Cost(
            flops=20 * size * steps * passes + 8 * products,
            floats=4 * size + held,
            floats_for_gradient=size * steps * passes + 2 * held,
            seconds=1e-8 * size * steps * passes + 5e-9 * products,
            compile_seconds=2.7 + self._bonds,
            seconds_per_call=1e-5 * steps * passes,
        )

    @property
    def floats_in_cache(self) -> int:
        return max(8 * 4**self._plan.n_slots, self.cost.floats_for_gradient // 4)

    def run_tile(self, shared: Any, params: Params, columns: Array) -> Array:
        plan, n_samples = self._plan, columns.shape[1]
        matrices = self._products.for_samples(shared, params, columns)
        *gates, last_gates = jnp.split(matrices, [len(plan.steps), 2 * len(plan.steps)])
        every_slot = range(plan.n_slots)
        orders = np.array(
            [every_slot, *([*dict.fromkeys([*step.slots, *every_slot])] for step in plan.steps)]
        )
        turns = [step.turn for step in plan.steps]
        steps = _Step(
            Shuffle.of_axes(orders[:-1], orders[1:], 4),
            gates,
            *(part[:, None, None] for part in cos_sin_of(turns, params, columns)),
        )
        words = take(self._swept(steps, n_samples), np.array([r.step for r in plan.readings]))
        for own in last_gates.reshape(plan.width, -1, 4, 4, n_samples):
            turned = mix(own, words.reshape(len(words), 4, -1, n_samples))
            words = turned.swapaxes(1, 2)  # the next place leads; after the last, all are back
        places = [
            (index, reading.places[: len(wires)])
            for index, (reading, wires) in enumerate(
                zip(plan.readings, self._subsystems, strict=True)
            )
        ]
        return take(words.reshape(-1, n_samples), word_rows(places, plan.width, self.identity))

    def _swept(self, steps: _Step, n_samples: int) -> Array:
        """After each step, every word on the leading slots: (steps, 4**width, samples)."""
        size, n_words = 4**self._plan.n_slots, 4**self._plan.width
        # All slots maximally mixed; and, read the other way, the trace over all slots.
        blank = jnp.broadcast_to(jnp.eye(size, 1, dtype=real_dtype()), (size, n_samples))

        def pull_back(outlook: Array, step: _Step) -> tuple[Array, Array]:
            return _pulled_back(outlook, step), outlook[: size // n_words]

        def advance(tensor: Array, both: tuple[_Step, Array | None]) -> tuple[Array, Array]:
            step, outlook = both
            tensor = _advanced(tensor, step)
            words = tensor.reshape(n_words, -1, n_samples)
            if outlook is None:
                return tensor, words[:, 0]
            return tensor, pair_up(words, outlook[None])[:, 0]

        outlooks = scan(pull_back, blank, steps, True)[1] if self._bonds else None
        return scan(advance, blank, (steps, outlooks))[1]


def sweep_in_time(circuit: Circuit, subsystems: Subsystems, noisy: bool) -> Sweep:
    """One pass for all subsystems. It suits ladders, lines and stars."""
    network, groups, _ = network_of(circuit, noisy).around(subsystems)
    plan = SweepPlan(max(map(len, groups)))
    plan.add(network, groups)
    return Sweep("sweep", plan, subsystems, bonds=False)


def sweep_with_bonds(circuit: Circuit, subsystems: Subsystems, noisy: bool) -> Sweep:
    """Wire by wire along a line, and back. It suits rings."""
    network, groups, originals = network_of(circuit, noisy).around(subsystems)
    line = narrowest_line(network)
    if line.width >= MOST_SLOTS:
        raise TooWideError(line._replace(wires=[originals[w] for w in line.wires]).widest_cut())
    plan, order = SweepPlan(max(map(len, groups))), []
    # A reading takes all the leading slots to be finished, so idle wires fill a smaller group.
    idle_after: dict[int, list[int]] = {}
    for index, group in enumerate(groups):
        idle = [network.add_idle_wire() for _ in range(plan.width - len(group))]
        idle_after.setdefault(max(group, key=line.wires.index) if idle else -1, []).extend(idle)
        groups[index] = (*group, *idle)
    for wire in line.wires:
        order += [wire, *idle_after.get(wire, ())]
    plan.add(with_bonds(network), groups, order)
    return Sweep("sweep with bonds", plan, subsystems, bonds=True)


def sweep_each_cone(circuit: Circuit, subsystems: Subsystems, noisy: bool) -> Sweep:
    """The cones one after another in one scan. It suits many small cones that hold loops."""
    network, plan = network_of(circuit, noisy), SweepPlan(max(map(len, subsystems)))
    for qubits in subsystems:
        part, _ = network.part(network.wire_of[qubit] for qubit in qubits)
        plan.add(part, [tuple(range(len(qubits)))])
    return Sweep("sweep of each cone", plan, subsystems, bonds=False)
