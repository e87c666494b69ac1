"""Messages on the coupling graph, for cones that hold no loop.

Couplings are grouped in rounds. In each round they see one ket bit and one bra bit of a wire, so
after r rounds a wire is a table of 4**r complex weights, however many neighbours it has. A message
along an edge is the sender's table, times its other incoming messages, put through the edge's
phases. Pass t covers the first t rounds, and all edges are one batch. This is the iteration of
Basso et al. (arXiv:2110.14206).

A table is (wires or edges, entries, samples). A round's index is 2 * ket + bra, and the first
round's is the slowest. Each end of an edge is a *port* of its wire.
"""

from functools import cached_property, partial
from itertools import groupby
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import next_power_of_two
from qjax.circuits import Params

from .._gate_products import ONE_WIRE_PAULIS, RunsOfGates
from .._indexing import take
from .._route import Cost, Expectations
from .._scan import scan
from .._tensors import Shuffle, mix, repeated, shuffled, summed
from ._planes import Planes, concatenated
from ._rounds import Rounds
from ._turns import cos_sin_of

# From a qubit's Pauli expectations to the entries of its density matrix, and back.
_TO_ENTRIES = np.array([[1, 0, 0, 1], [0, 1, -1j, 0], [0, 1, 1j, 0], [1, 0, 0, -1]]) / 2
_TO_PAULIS = np.linalg.inv(_TO_ENTRIES)
# A coupling multiplies an entry of two wires by exp(-i angle * this).
_KET, _BRA = np.array([1, 1, -1, -1]), np.array([1, -1, 1, -1])
_PHASE = (np.outer(_KET, _KET) - np.outer(_BRA, _BRA)) // 2

Turn = tuple[Array, Array]  # the cosine and sine of each port's angle, as (ports, samples or 1)


class Messages(RunsOfGates, Expectations):
    """Every Pauli word on each of `groups`: single wires, and then the two ends of edges."""

    _form = ONE_WIRE_PAULIS

    name = "messages"

    def __init__(self, rounds: Rounds, groups: list[tuple[int, ...]]) -> None:
        self._rounds, self._groups = rounds, groups
        self.widest = f"a message covers {rounds.count} rounds of couplings"
        # Wires with equally many ports are one array. A spare port leads back to its own wire
        # through no coupling, so its message is that wire's trace, which is 1.
        n_ports = [next_power_of_two(max(len(own), 2)) for own in rounds.neighbours]
        self._wires = sorted(range(len(n_ports)), key=n_ports.__getitem__)
        self._shapes: list[tuple[int, int]] = []  # ports for each wire, and wires
        self._ports: list[tuple[int, int]] = []  # a wire and its neighbour
        for count, members in groupby(self._wires, n_ports.__getitem__):
            lists = [
                [(w, v) for v in [*rounds.neighbours[w], *[w] * count][:count]] for w in members
            ]
            self._shapes.append((count, len(lists)))
            self._ports += [own[at] for at in range(count) for own in lists]
        self._port_of = {ends: port for port, ends in enumerate(self._ports)}
        self._runs = [runs[wire] for runs in rounds.gates for wire in self._wires]

    @cached_property
    def cost(self) -> Cost:
        count, products = self._rounds.count, self.floats_for_products
        floats = 2 * len(self._ports) * 4**count
        passes = 2 + count / 2 + 4 * any(len(group) == 2 for group in self._groups)
        return Cost(
            flops=8 * floats * passes + 8 * products,
            floats=2 * floats + 4 * products,
            floats_for_gradient=int(floats * passes) + 6 * products,
            seconds=3.5e-9 * floats * passes + 7e-9 * products,
            compile_seconds=1.0 + count,
        )

    def run_tile(self, shared: Any, params: Params, columns: Array) -> Array:
        count, n_samples = self._rounds.count, columns.shape[1]
        gates = self._products.for_samples(shared, params, columns)
        *before, last_gates = jnp.split(gates.reshape(-1, 16, n_samples), count + 1)
        couplings = [self._rounds.neighbours[wire].get(other, {}) for wire, other in self._ports]
        angles = [own.get(number) for number in range(count) for own in couplings]
        turns = list(
            zip(
                *(jnp.split(part, count) for part in cos_sin_of(angles, params, columns)),
                strict=True,
            )
        )
        replies = np.array(
            [self._port_of[v, w] if v != w else at for at, (w, v) in enumerate(self._ports)]
        )

        # The newest round stays in the Pauli basis, where tracing it out keeps only I and Z.
        table = Planes.of_real(np.kron(np.eye(4), _TO_PAULIS[:, :1].T), before[0])
        others = None
        for number in range(count):
            if number:
                table = _extended(table, before[number])
            newest = table.map(lambda part: part.reshape(len(part), -1, 4, n_samples))
            sent = [self._at_ports(newest.map(lambda part, p=p: part[:, :, p])) for p in (0, 3)]
            sent = [_through(turns[:number], own * others) if others else own for own in sent]
            messages = _through_newest(turns[number], *sent)
            others, everyone = self._products_of(
                messages.map(lambda part: shuffled(Shuffle.of_rows(replies), part))
            )
            table = newest.changed(_TO_ENTRIES).map(
                lambda part: part.reshape(len(part), -1, n_samples)
            )
        return self._read(table, others, everyone, turns, last_gates.reshape(-1, 4, 4, n_samples))

    def _at_ports(self, tables: Planes) -> Planes:
        def spread(part: Array) -> Array:
            groups = jnp.split(part, np.cumsum([wires for _, wires in self._shapes])[:-1])
            return jnp.concatenate(
                [
                    repeated(own, 0, ports).reshape(-1, *own.shape[1:])
                    for own, (ports, _) in zip(groups, self._shapes, strict=True)
                ]
            )

        return tables.map(spread)

    def _products_of(self, messages: Planes) -> tuple[Planes, Planes]:
        """At each port, the product of its wire's other messages; and at each wire, of all."""
        groups = messages.split(np.cumsum([ports * wires for ports, wires in self._shapes])[:-1])
        found = [
            _others_and_all(own, ports)
            for own, (ports, _) in zip(groups, self._shapes, strict=True)
        ]
        others, everyone = zip(*found, strict=True)
        return concatenated(others), concatenated(everyone)

    def _read(
        self, table: Planes, others: Any, everyone: Planes, turns: list[Turn], last_gates: Array
    ) -> Array:
        place_of, n_samples = np.argsort(self._wires), last_gates.shape[-1]
        singles = [group[0] for group in self._groups if len(group) == 1]
        pairs = [(group[0], group[1]) for group in self._groups if len(group) == 2]
        parts = []
        if singles:
            entries = (table * everyone).map(
                lambda part: summed(part.reshape(len(part), -1, 4, n_samples), 1)
            )
            words = mix(last_gates, entries.changed(_TO_PAULIS).real[:, :, None])
            parts.append(take(words, place_of[singles]))
        if pairs:
            cavities, sides = self._at_ports(table) * others, []
            for ends in (pairs, [pair[::-1] for pair in pairs]):
                ports = np.array([self._port_of[pair] for pair in ends])
                sides.append(cavities.map(lambda part, at=ports: take(part, at)))
            words = _pair_words(
                sides[0], sides[1], [(take(cos, ports), take(sin, ports)) for cos, sin in turns]
            )
            for wires in zip(*pairs, strict=True):
                words = mix(take(last_gates, place_of[list(wires)]), words).swapaxes(1, 2)
            parts.append(words)
        parts = [
            part.reshape(len(part), -1, n_samples)[:, int(not self.identity) :] for part in parts
        ]
        return jnp.concatenate([part.reshape(-1, n_samples) for part in parts])


def _others_and_all(messages: Planes, n_ports: int) -> tuple[Planes, Planes]:
    """By halves, with no division: a message can be 0."""
    first, second = messages.split(2)
    if n_ports == 2:
        return concatenated([second, first]), first * second
    rest, everyone = _others_and_all(first * second, n_ports // 2)
    return concatenated([rest * second, rest * first]), everyone


def _extended(table: Planes, gates: Array) -> Planes:
    """One more round: each entry times what its last value contributes to each Pauli."""
    n_wires, _, n_samples = gates.shape
    moves = Planes.of_real(np.einsum("pr,qa->aprq", np.eye(4), _TO_PAULIS).reshape(16, 16), gates)
    grown = table.map(lambda part: repeated(part.reshape(n_wires, -1, 4, n_samples), 3, 4))
    count = grown.real.shape[1]
    grown *= moves.map(lambda part: repeated(part.reshape(n_wires, 4, 4, n_samples), 1, count))
    return grown.map(lambda part: part.reshape(n_wires, -1, n_samples))


def _through(turns: list[Turn], sent: Planes) -> Planes:
    """From the sender's entries of the leading rounds to the receiver's.

    The phase is 1 where the two wires' ket bits and bra bits both agree or both differ.
    """
    n_ports, n_entries, n_samples = sent.real.shape
    later = 4 ** (len(turns) - 1)

    def one_round(parts: tuple[Array, Array], turn: Turn) -> tuple[tuple[Array, Array], None]:
        """Through the leading round, which then goes behind the others."""
        cos, sin = (part[:, None, None, None, None] for part in turn)
        view = Planes(*parts).map(lambda part: part.reshape(n_ports, 2, 2, later, -1, n_samples))
        ket, bra, both = (view.map(partial(jnp.flip, axis=axes)) for axes in (1, 2, (1, 2)))
        result = view + both + (ket + bra).scaled(cos) + (ket - bra).scaled(sin).times_i()
        result = result.map(lambda part: jnp.moveaxis(part, 3, 1).reshape(n_ports, n_entries, -1))
        return (result.real, result.imag), None

    if len(turns) < 2:
        return Planes(*one_round((sent.real, sent.imag), turns[0])[0]) if turns else sent
    # In a scan, because XLA would fuse the rounds, and repeat each one for every use of it.
    stacked = tuple(map(jnp.stack, zip(*turns, strict=True)))
    return Planes(*scan(one_round, (sent.real, sent.imag), stacked)[0])


def _through_newest(turn: Turn, trace: Planes, height: Planes) -> Planes:
    """The same for the round in which the sender is traced out, from its I and its Z there."""
    cos, sin = (part[:, None, None] for part in turn)
    power = _PHASE[:, 0].reshape(1, 1, 4, 1).astype(cos.dtype)
    trace, height = (own.map(lambda part: repeated(part, 2, 4)) for own in (trace, height))
    messages = trace.scaled(jnp.where(power == 0, 1, cos)) - height.scaled(power * sin).times_i()
    return messages.map(lambda part: part.reshape(len(part), -1, part.shape[-1]))


def _pair_words(first: Planes, second: Planes, turns: list[Turn]) -> Array:
    """(pairs, 4, 4, samples), from each wire's table without the other's message."""
    n_pairs, _, n_samples = first.real.shape
    shape, second = (n_pairs, -1, 4, n_samples), _through(turns[:-1], second)
    first = first.map(lambda part: repeated(part.reshape(shape), 3, 4))
    second = second.map(lambda part: repeated(part.reshape(shape), 2, 4))
    entries = (first * second).map(lambda part: summed(part, 1).reshape(n_pairs, 16, n_samples))
    cos, sin = (part[:, None] for part in turns[-1])
    power = _PHASE.reshape(1, 16, 1).astype(cos.dtype)
    entries = entries.scaled(jnp.where(power == 0, 1, cos)) - entries.scaled(power * sin).times_i()
    return entries.changed(np.kron(_TO_PAULIS, _TO_PAULIS)).real.reshape(n_pairs, 4, 4, n_samples)
