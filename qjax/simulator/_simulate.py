"""State vectors, reduced states and Pauli expectations of a circuit."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from qjax._checks import check_wires
from qjax._numerics import matmul
from qjax.circuits import Circuit, Params, check_circuit

from ._density import paulis_to_density
from ._inputs import Amplitudes, ConeStates, Rows, as_amplitudes, as_rows, as_table
from ._programs import Subsystems, expectation_plan, observable_plan, state_plan
from ._states import States


def statevector(circuit: Circuit, params: Params, x: Any) -> Array:
    """The state for each row of `x`, as (N, 2**n). Qubit 0 is the most significant bit.

    >>> flip = qjax.Circuit(2, [qjax.Gate("ry", 0, qjax.column(0))])
    >>> abs(qjax.statevector(flip, {}, [[np.pi]])).round(3)
    Array([[0., 0., 1., 0.]], dtype=float32)
    """
    check_circuit(circuit)
    given = isinstance(x, States)
    rows = as_amplitudes(circuit, x).values if given else as_table(x, circuit.n_features)
    return _statevector(circuit, circuit.check_params(params), rows, given)


@partial(jax.jit, static_argnums=3)
def _statevector(circuit: Circuit, params: Params, rows: Array, given: bool) -> Array:
    return jax.lax.complex(*jnp.split(state_plan(circuit, given).run(params, rows), 2, axis=1))


def reduced_states(circuit: Circuit, params: Params, x: Any, wires: int | Iterable[int]) -> Array:
    """The density matrix of `wires`, in that order, for each row: (N, 2**k, 2**k).

    Only the light cone of `wires` is simulated.

    >>> circuit = qjax.brickwork(n_qubits=100, depth=2)
    >>> qjax.reduced_states(circuit, circuit.init(jax.random.key(0)), np.ones((5, 100)), 7).shape
    (5, 2, 2)
    """
    check_circuit(circuit)
    subsystems = (check_wires("wires", wires, circuit.n_qubits),)
    rows = as_rows(circuit, subsystems, x)
    return _reduced_states(circuit, subsystems, circuit.check_params(params), rows)


@partial(jax.jit, static_argnums=1)
def _reduced_states(circuit: Circuit, subsystems: Subsystems, params: Params, rows: Rows) -> Array:
    return paulis_to_density(pauli_expectations(circuit, subsystems, params, rows))


def pauli_expectations(
    circuit: Circuit, subsystems: Subsystems, params: Params, rows: Rows, *, identity: bool = True
) -> Array:
    """Every Pauli word on each subsystem, end to end; words count up in I, X, Y, Z."""
    first = 0 if identity else 1
    if isinstance(rows, ConeStates):
        plan, outputs, words = observable_plan(circuit, subsystems)
        tensors = plan.run_without_data(params)
        values = [
            matmul(states, tensors[output.batch][output.copy])
            for states, output in zip(rows.values, outputs, strict=True)
        ]
        picks = (words[wires] for wires in subsystems)
        return jnp.concatenate([values[cone][:, which[first:]] for cone, which in picks], axis=1)
    if isinstance(rows, Amplitudes):
        return expectation_plan(circuit, subsystems, given=True).run(params, rows.values, first)
    return expectation_plan(circuit, subsystems).run(params, rows, first)
