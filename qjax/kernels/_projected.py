"""The projected kernel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from jax import Array

from qjax._checks import check_wires
from qjax.circuits import Circuit, Cone, Params, light_cone
from qjax.circuits._internal import SubCircuit
from qjax.simulator._internal import (
    ConeEstimates,
    Cost,
    Route,
    Rows,
    Subsystems,
    as_rows,
    expectation_cost,
    expectation_route,
    pauli_expectations,
    subsystem_cones,
)

from ._base import Kernel
from ._circuit import CircuitKernel
from ._shadows import ShadowEstimates


@dataclass(frozen=True, eq=False, repr=False)
class ProjectedKernel(CircuitKernel):
    """The PQK: a term Tr[ρρ′] for the reduced state of each qubit, or each of `subsystems`.

    A term's features are the expectations of its Pauli words over √(2**k): for one qubit,
    (1, X, Y, Z)/√2. `identity=False` leaves out the constant first one.

    Args:
        circuit: any circuit; for quantum data, one that reads no columns.
        subsystems: each term's qubit or group of qubits, by default every qubit alone.
        identity: whether each term keeps its constant feature.

    >>> kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits=8, depth=2))
    >>> kernel.n_terms, kernel.cones[3].qubits
    (8, (2, 3, 4, 5))
    """

    subsystems: Subsystems
    identity: bool

    def __init__(
        self,
        circuit: Circuit,
        subsystems: Iterable[int | Iterable[int]] | None = None,
        *,
        identity: bool = True,
    ) -> None:
        super().__init__(circuit)
        groups = range(circuit.n_qubits) if subsystems is None else subsystems
        checked = tuple(check_wires("subsystems", wires, circuit.n_qubits) for wires in groups)
        if not checked:
            raise ValueError("`subsystems` is empty.")
        vars(self).update(subsystems=checked, identity=identity)

    @cached_property
    def term_sizes(self) -> tuple[int, ...]:
        return tuple(4 ** len(wires) - (not self.identity) for wires in self.subsystems)

    @cached_property
    def cones(self) -> tuple[Cone, ...]:
        return subsystem_cones(self.circuit, self.subsystems, False)

    def cone(self, term: int) -> Cone:
        return light_cone(self.circuit, self.subsystems[term])

    def route(self, n_rows: int) -> Route:
        return expectation_route(self.circuit, self.subsystems, n_rows)

    def prepare(self, x: Any, name: str = "x") -> Rows:
        rows = as_rows(self.circuit, self.subsystems, x, name)
        return rows if isinstance(rows, tuple) else super().prepare(rows, name)

    def for_rows(self, *rows: Rows) -> Kernel:
        only_shadows = all(isinstance(own, ConeEstimates) for own in rows)
        return ShadowEstimates(self) if only_shadows else self

    def cost(self, rows: Rows) -> Cost:
        if isinstance(rows, tuple):
            return expectation_cost(self.circuit, self.subsystems, rows)
        return super().cost(rows)

    def feature_map(self, params: Params, x: Rows) -> Array:
        words = pauli_expectations(self.circuit, self.subsystems, params, x, identity=self.identity)
        return words * self.normalisation.astype(words.dtype)

    @property
    def normalisation(self) -> np.ndarray:
        """(1, D): each feature over its Pauli word's expectation."""
        return np.repeat([2 ** (-len(w) / 2) for w in self.subsystems], self.term_sizes)[None]

    def subset(self, terms: Sequence[int]) -> ProjectedKernel:
        return replace(self, subsystems=tuple(self.subsystems[term] for term in terms))

    def without_constants(self) -> ProjectedKernel:
        return self._varying

    @cached_property
    def _varying(self) -> ProjectedKernel:
        return replace(self, identity=False)

    def within(self, part: SubCircuit) -> Self:
        subsystems = tuple(tuple(map(part.qubits.index, wires)) for wires in self.subsystems)
        return replace(self, circuit=part.circuit, subsystems=subsystems)
