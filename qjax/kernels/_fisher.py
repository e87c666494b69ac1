"""The Fisher kernel."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from jax import Array

from qjax._checks import check_count
from qjax.circuits import Circuit, Cone, Params
from qjax.circuits._internal import SubCircuit
from qjax.simulator._internal import Route, fisher_route, gate_cones

from ._circuit import CircuitKernel


@dataclass(frozen=True, eq=False, repr=False)
class FisherKernel(CircuitKernel):
    """The QFK: a term 2 Re<v|v′> for each trainable rotation exp(-iθB/2), with v = U†BU|0>.

    U is the circuit before that gate. A term's features are √2 times v on its cone's qubits, in
    rising order: the real parts, and then the imaginary ones.

    Args:
        circuit: a circuit with at least one trainable rotation.
        gates: the terms' rotations, by their place in `circuit.gates`; by default all.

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
        return gate_cones(self.circuit, self.gates)

    def route(self, n_rows: int) -> Route:
        return fisher_route(self.circuit, self.gates, n_rows)

    def feature_map(self, params: Params, x: Array) -> Array:
        return math.sqrt(2) * self.route(len(x)).run(params, x)

    def subset(self, terms: Sequence[int]) -> FisherKernel:
        return replace(self, gates=tuple(self.gates[term] for term in terms))

    def within(self, part: SubCircuit) -> Self:
        return type(self)(part.circuit, map(part.gates.index, self.gates))

    def without_entanglers(self) -> Self:
        return type(self)(self.circuit.without_entanglers())
