"""A circuit's state as an exact matrix product state, with no truncation and no SVD.

A coupling is cos(φ/2) II - i sin(φ/2) ZZ: a bond of two values, which says whether both of its
wires get a Z. Each bond holds one bit of the index between two sites, from one end to the other.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax.circuits import Circuit, Params

from .._elementary import Op
from .._gate_products import ONE_WIRE_AMPLITUDES, RunsOfGates
from .._route import Cost, Route, TooWideError
from .._scan import scan
from .._tensors import mix
from ._network import network_of
from ._turns import cos_sin_of
from ._wire_order import Line, narrowest_line

# One pair of states at a bond of 2**8 already takes 10**8 operations a site.
_MOST_BONDS_ACROSS = 8


class Chains(RunsOfGates, Route):
    """Each row's sites, as (sites, 2, 2, left, right): real or imaginary part, then the qubit.

    The sites are in an order of their own, the same for every row. Both ends use index 0.
    """

    name, _form = "chains", ONE_WIRE_AMPLITUDES

    def __init__(self, circuit: Circuit) -> None:
        self._network = network_of(circuit, False)
        self._line = narrowest_line(self._network)
        self.widest = self._line.widest_cut()
        if self._line.width > _MOST_BONDS_ACROSS:
            raise TooWideError(self.widest)
        backwards = Line(self._line.wires[::-1], self._line.crossing)
        self._line = next(filter(self._has_copies, (self._line, backwards)), self._line)
        self._copies = self._has_copies(self._line)
        self.bond, self.n_sites = 1 << self._line.width, circuit.n_qubits
        # For each site, its couplings in time, each with the one-qubit gates before it.
        self._visits = [
            [
                (index, [] if place else stretch.before)
                for stretch in self._network.stretches[wire]
                for place, index in enumerate(stretch.couplings)
            ]
            for wire in self._line.wires
        ]
        self._length = max(map(len, self._visits))
        self._runs: list[list[Op]] = [
            own[at][1] if at < len(own) else []
            for at in range(self._length)
            for own in self._visits
        ]
        self._runs += [self._network.last_gates[wire] for wire in self._line.wires]

    def _has_copies(self, line: Line) -> bool:
        """Whether each bond can be a copy of the qubit on its left, as in any single ladder.

        It can if that qubit meets the next in its last stretch, and then only turns about Z.
        """
        network = self._network
        return line.width == 1 and all(
            network.stretches[wire]
            and following
            in (
                network.couplings[i].other(wire).wire for i in network.stretches[wire][-1].couplings
            )
            and all(op.is_z_rotation for op in network.last_gates[wire])
            for wire, following in pairwise(line.wires)
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.n_sites, 2, 2, self.bond, 1 if self._copies else self.bond

    @property
    def qubit_of_site(self) -> list[int]:
        return np.argsort(self._network.wire_of)[self._line.wires].tolist()

    @cached_property
    def cost(self) -> Cost:
        size, products = 4 * self.n_sites * self.bond**2, self.floats_for_products
        work = size * (self._length + 1) + products
        return Cost(12 * work, 3 * size + products, 3 * work, 2e-9 * work, 1.5)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, list[Op | None]]:
        """Each visit's bond value at each (left, right); which of those can occur; and its angle.

        A bond's weights go to the second of its sites, so the first has no angle.
        """
        left, right = np.indices((self.bond, self.bond)).reshape(2, -1)
        values = np.zeros((self._length, self.n_sites, self.bond**2), np.int8)
        possible = np.zeros((self.n_sites, self.bond**2), bool)
        turns: list[Op | None] = [None] * (self._length * self.n_sites)
        bit_of: dict[int, int] = {}  # of the bonds that cross the cut, as masks
        for site, visits in enumerate(self._visits):
            incoming = dict(bit_of)
            closing = [index for index, _ in visits if index in incoming]
            passing = sum(incoming.values()) - sum(map(bit_of.pop, closing))
            for at, (index, _) in enumerate(visits):
                if index in incoming:
                    values[at, site] = left & incoming[index] > 0
                    turns[at * self.n_sites + site] = self._network.couplings[index].turn
                else:
                    taken = sum(bit_of.values())
                    bit_of[index] = ~taken & (taken + 1)  # the lowest free bit
                    values[at, site] = right & bit_of[index] > 0
            unused = left & ~sum(incoming.values()) | right & ~sum(bit_of.values())
            possible[site] = (unused == 0) & ((left ^ right) & passing == 0)
        return values, possible, turns

    def run_tile(self, shared: Any, params: Params, columns: Array) -> Array:
        values, possible, turns = self._tables
        n_samples = columns.shape[1]
        gates = self._products.for_samples(shared, params, columns)
        gates = gates.reshape(-1, self.n_sites, 4, 4, n_samples)
        start = np.eye(4, 1, dtype=gates.dtype)[None] * possible[:, None]
        sites = jnp.broadcast_to(start[..., None], (*start.shape, n_samples))
        if self._length:
            shape = self._length, self.n_sites, 1, 1, -1
            cos, sin = (part.reshape(shape) for part in cos_sin_of(turns, params, columns, 0.5))
            weighs = np.array([turn is not None for turn in turns]).reshape(shape)
            visits = gates[:-1], values[:, :, None, :, None], weighs, cos, sin
            sites = scan(_visit, sites, visits)[0]
        sites = mix(gates[-1], sites)
        return (_as_copies(sites) if self._copies else sites).reshape(-1, n_samples)


def _as_copies(sites: Array) -> Array:
    """A bond's value 1 put a Z on its left qubit. Move that sign to the site on its right."""
    plain, signed = jnp.moveaxis(sites.reshape(len(sites), 4, 2, 2, -1)[:, :, :, 0], 2, 0)
    return jnp.stack([plain + signed, plain - signed], axis=2)


def _visit(sites: Array, visit: tuple) -> tuple[Array, None]:
    gates, value, weighs, cos, sin = visit
    sites = mix(gates, sites)
    with_z = sites * np.array([1, -1, 1, -1], sites.dtype).reshape(1, 4, 1, 1)
    real, imag = jnp.split(with_z, 2, axis=1)
    weighted = jnp.where(weighs, sin * jnp.concatenate([imag, -real], axis=1), with_z)
    return jnp.where(value > 0, weighted, cos * sites), None
