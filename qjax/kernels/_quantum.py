"""The projected, Fisher and fidelity kernels of a circuit."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._checks import check_count, check_type, check_wires
from qjax._numerics import matmul
from qjax.circuits import Circuit, Cone, Params, SubCircuit, gate_cone, light_cone
from qjax.simulator import (
    Plan,
    Rows,
    Subsystems,
    as_rows,
    as_table,
    check_fits,
    expectation_plan,
    generator_plan,
    pauli_expectations,
    state_plan,
    subsystem_cones,
)

from ._base import Kernel, count_rows


@dataclass(frozen=True, eq=False, repr=False)
class CircuitKernel(Kernel):
    """A kernel whose terms are light cones of one circuit."""

    circuit: Circuit
    rounding_scale = 1.0

    def __post_init__(self) -> None:
        check_type("circuit", self.circuit, Circuit, "qjax.brickwork(4, 2)")

    @property
    @abstractmethod
    def cones(self) -> tuple[Cone, ...]: ...

    @property
    @abstractmethod
    def plan(self) -> Plan:
        """How the simulator computes this kernel on classical data."""

    @abstractmethod
    def within(self, part: SubCircuit) -> Self:
        """The same terms on a sub-circuit that holds all their cones."""

    def without_entanglers(self) -> Self:
        return replace(self, circuit=self.circuit.without_entanglers())

    @property
    def n_features(self) -> int:
        return self.circuit.n_features

    def init(self, key: Array, **options: float) -> Params:
        """As `Circuit.init`, with its `spread` and `scale`."""
        return self.circuit.init(key, **options)

    def check_params(self, params: Params) -> Params:
        return self.circuit.check_params(params)

    def prepare(self, x: Any, name: str = "x") -> Rows:
        table = as_table(x, self.n_features, name)
        self.plan.check_memory(1)
        return table

    def cost(self, rows: Rows) -> int:
        return self.plan.floats_per_sample

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.circuit}, {self.n_terms} terms)"


@dataclass(frozen=True, eq=False, repr=False)
class ProjectedKernel(CircuitKernel):
    """The PQK: a term Tr[ρρ′] for the reduced state of each qubit, or each of `subsystems`.

    A term's features are the expectations of its Pauli words over √(2**k): for one qubit,
    (1, X, Y, Z)/√2. `identity=False` leaves out the constant first one.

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
        return subsystem_cones(self.circuit, self.subsystems)

    @cached_property
    def plan(self) -> Plan:
        return expectation_plan(self.circuit, self.subsystems)

    def prepare(self, x: Any, name: str = "x") -> Rows:
        rows = as_rows(self.circuit, self.subsystems, x, name)
        return rows if isinstance(rows, tuple) else super().prepare(rows, name)

    def cost(self, rows: Rows) -> int:
        return sum(self.term_sizes) if isinstance(rows, tuple) else super().cost(rows)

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


@dataclass(frozen=True, eq=False, repr=False)
class FisherKernel(CircuitKernel):
    """The QFK: a term 2 Re<v|v′> for each trainable rotation exp(-iθB/2), with v = U†BU|0>.

    U is the circuit before that gate. `gates` picks rotations by their place in `circuit.gates`.

    >>> qjax.FisherKernel(qjax.brickwork(n_qubits=8, depth=3)).n_terms
    96
    """

    gates: tuple[int, ...]

    def __init__(self, circuit: Circuit, gates: Iterable[int] | None = None) -> None:
        super().__init__(circuit)
        trainable = [at for at, gate in enumerate(circuit.gates) if gate.indices("parameter")]
        chosen = trainable if gates is None else [check_count("gates", at, 0) for at in gates]
        if not chosen:
            raise ValueError(
                "The Fisher kernel has one term for each trainable rotation, and there is none. "
                "Add one, or use the projected kernel."
            )
        if others := set(chosen) - set(trainable):
            raise ValueError(f"`gates` must be trainable rotations; gate {min(others)} is not.")
        vars(self).update(gates=tuple(chosen))

    @cached_property
    def term_sizes(self) -> tuple[int, ...]:
        return tuple(2 << cone.width for cone in self.cones)

    @cached_property
    def cones(self) -> tuple[Cone, ...]:
        return tuple(gate_cone(self.circuit, position) for position in self.gates)

    @cached_property
    def plan(self) -> Plan:
        return generator_plan(self.circuit, self.cones)

    def feature_map(self, params: Params, x: Array) -> Array:
        return math.sqrt(2) * self.plan.run(params, x)

    def subset(self, terms: Sequence[int]) -> FisherKernel:
        return replace(self, gates=tuple(self.gates[term] for term in terms))

    def within(self, part: SubCircuit) -> Self:
        return type(self)(part.circuit, map(part.gates.index, self.gates))

    def without_entanglers(self) -> Self:
        return type(self)(self.circuit.without_entanglers())


@dataclass(frozen=True, eq=False, repr=False)
class FidelityKernel(CircuitKernel):
    """|<ψ|ψ′>|² on the whole register, as one term."""

    @property
    def term_sizes(self) -> tuple[int, ...]:
        return (4**self.circuit.n_qubits,)

    @cached_property
    def cones(self) -> tuple[Cone, ...]:
        return (light_cone(self.circuit, range(self.circuit.n_qubits)),)

    @property
    def plan(self) -> Plan:
        return state_plan(self.circuit)

    def embed(self, params: Params, rows: Array) -> Array:
        return self.plan.run(params, rows)

    def compare(self, first: Array, second: Array, weights: Array) -> Array:
        return weights[0] * (matmul(first, second) ** 2 + matmul(_times_i(first), second) ** 2)

    def compare_within(self, embedded: Array, weights: Array) -> Array:
        """All pairs by one product: Re + Im of the overlaps has Re - Im as its transpose."""
        squares = matmul(embedded + _times_i(embedded), embedded.T) ** 2
        return weights[0] / 2 * (squares + squares.T)

    def feature_map(self, params: Params, x: Array) -> Array:
        """Re ρ + Im ρ: one is symmetric and one antisymmetric, so inner products are Tr[ρρ′]."""
        check_fits(
            2 * count_rows(x) * self.term_sizes[0],
            f"Writing out the fidelity kernel's features on {self.circuit.n_qubits} qubits",
            "Use `gram`, or lower the number of qubits.",
        )
        real, imag = jnp.split(self.embed(params, x), 2, axis=1)
        sums, differences = (real + imag)[:, :, None], (imag - real)[:, :, None]
        return (sums * real[:, None] + differences * imag[:, None]).reshape(len(real), -1)

    def subset(self, terms: Sequence[int]) -> FidelityKernel:
        return self

    def within(self, part: SubCircuit) -> Self:
        return replace(self, circuit=part.circuit)


def _times_i(amplitudes: Array) -> Array:
    real, imag = jnp.split(amplitudes, 2, axis=-1)
    return jnp.concatenate([-imag, real], axis=-1)


KERNELS: dict[str, type[CircuitKernel]] = {
    "projected": ProjectedKernel,
    "fisher": FisherKernel,
    "fidelity": FidelityKernel,
}
