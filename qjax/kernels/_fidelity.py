"""The fidelity kernel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from qjax.circuits import Cone, Params, light_cone
from qjax.circuits._internal import SubCircuit
from qjax.simulator import States
from qjax.simulator._internal import (
    Cost,
    Route,
    Rows,
    as_dense,
    as_pure_states,
    check_fits,
    count_rows,
    fidelities,
    overlap_route,
    state_embedding,
)

from ._base import Kernel
from ._circuit import CircuitKernel


@dataclass(frozen=True, eq=False, repr=False)
class FidelityKernel(CircuitKernel):
    """|<ψ|ψ′>|² on the whole register, as one term.

    Where few two-qubit gates cross any cut, the states are exact matrix product states, and the
    register may have hundreds of qubits. On `States` the circuit cancels, whatever it is.

    Args:
        circuit: any circuit; for quantum data or amplitude encoding, `Circuit(n_qubits)` will do.

    >>> kernel = qjax.FidelityKernel(qjax.Circuit(1))
    >>> round(float(qjax.gram(kernel, {}, qjax.States([[1, 0], [0.6, 0.8]]))[0, 1]), 4)
    0.36
    """

    embeds_features = False

    @property
    def term_sizes(self) -> tuple[int, ...]:
        return (4**self.circuit.n_qubits,)

    @cached_property
    def cones(self) -> tuple[Cone, ...]:
        return (light_cone(self.circuit, range(self.circuit.n_qubits)),)

    def route(self, n_rows: int) -> Route:
        return overlap_route(self.circuit)

    def prepare(self, x: Any, name: str = "x") -> Rows:
        if isinstance(x, States):
            return as_pure_states(self.circuit, x)
        return super().prepare(x, name)

    def for_rows(self, *rows: Rows) -> Kernel:
        if len({isinstance(own, tuple) for own in rows}) > 1:
            raise ValueError("The fidelity kernel cannot compare `States` with classical rows.")
        return self

    def cost(self, rows: Rows) -> Cost:
        if isinstance(rows, tuple):
            return Cost.of_floats(math.prod(self.embedded_shape(rows)))
        return super().cost(rows)

    def embedded_shape(self, rows: Rows) -> tuple[int, ...]:
        if isinstance(rows, tuple):
            return jax.tree.leaves(rows)[0].shape[1:]
        return overlap_route(self.circuit).shape

    def embed(self, params: Params, rows: Rows) -> Array:
        return state_embedding(self.circuit, params, rows)

    def compare(self, first: Array, second: Array | None, weights: Array) -> Array:
        return weights[0] * fidelities(self.circuit, first, second)

    def compare_selves(self, embedded: Array, weights: Array) -> Array:
        return jnp.full(len(embedded), weights[0])

    def feature_map(self, params: Params, x: Array) -> Array:
        """Re ρ + Im ρ: one is symmetric and one antisymmetric, so inner products are Tr[ρρ′]."""
        check_fits(
            2 * count_rows(x) * self.term_sizes[0],
            f"Writing out the fidelity kernel's features on {self.circuit.n_qubits} qubits",
            "Use `gram`, or lower the number of qubits.",
        )
        real, imag = jnp.split(as_dense(self.circuit, self.embed(params, x)), 2, axis=1)
        sums, differences = (real + imag)[:, :, None], (imag - real)[:, :, None]
        return (sums * real[:, None] + differences * imag[:, None]).reshape(len(real), -1)

    def subset(self, terms: Sequence[int]) -> FidelityKernel:
        return self

    def within(self, part: SubCircuit) -> Self:
        return replace(self, circuit=part.circuit)
