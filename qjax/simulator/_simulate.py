"""State vectors, reduced states and Pauli expectations of a circuit."""

from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from qjax._checks import check_wires, is_traced
from qjax._numerics import matmul
from qjax._programs import pad_rows, padded_count, program, unpadded
from qjax.circuits import Circuit, Params
from qjax.circuits._internal import check_circuit

from ._angle_checks import check_angles
from ._choice import expectation_route, given_states_route, state_route
from ._density import paulis_to_density
from ._inputs import Amplitudes, ConeEstimates, ConeStates, Rows, as_amplitudes, as_rows, as_table
from ._memory import check_fits
from ._route import Cost
from ._words import Subsystems
from .cones._plans import observable_plan
from .states._states import States


def statevector(circuit: Circuit, params: Params, x: ArrayLike | States) -> Array:
    """The state of the whole register for each row.

    Args:
        circuit: the circuit, which starts from |0...0> or from the given states.
        params: its "angles" and "scales".
        x: (N, columns), or state vectors as `States`.

    Returns:
        Complex amplitudes, (N, 2**n). Qubit 0 is the most significant bit.

    >>> flip = qjax.Circuit(2, [qjax.Gate("ry", 0, qjax.column(0))])
    >>> abs(qjax.statevector(flip, {}, [[np.pi]])).round(3)
    Array([[0., 0., 1., 0.]], dtype=float32)
    """
    check_circuit(circuit)
    given, params = isinstance(x, States), circuit.check_params(params)
    cost = state_route(circuit, given).cost
    rows = (
        as_amplitudes(circuit, x).values
        if isinstance(x, States)
        else as_table(x, circuit.n_features)
    )
    check_angles(circuit, params, x)
    what = f"Holding {len(rows)} states of {circuit.n_qubits} qubits"
    check_fits(4 * len(rows) << circuit.n_qubits, what, "Use fewer rows.")
    return on_padded_rows(
        lambda rows: _statevector(circuit, params, rows, given), params, rows, cost
    )


@program(static_argnums=(3,))
def _statevector(circuit: Circuit, params: Params, rows: Array, given: bool) -> Array:
    return jax.lax.complex(*jnp.split(state_route(circuit, given).run(params, rows), 2, axis=1))


def reduced_states(
    circuit: Circuit, params: Params, x: ArrayLike | States, wires: int | Iterable[int]
) -> Array:
    """The density matrix of some qubits for each row. Only their light cone is simulated.

    Args:
        circuit: the circuit, which starts from |0...0> or from the given states.
        params: its "angles" and "scales".
        x: (N, columns), or `States`.
        wires: k qubits; the first is the most significant bit.

    Returns:
        Complex matrices, (N, 2**k, 2**k).

    >>> circuit = qjax.brickwork(n_qubits=100, depth=2)
    >>> qjax.reduced_states(circuit, circuit.init(jax.random.key(0)), np.ones((5, 100)), 7).shape
    (5, 2, 2)
    """
    check_circuit(circuit)
    subsystems = (check_wires("wires", wires, circuit.n_qubits),)
    rows, params = as_rows(circuit, subsystems, x), circuit.check_params(params)
    check_angles(circuit, params, x)
    cost = expectation_cost(circuit, subsystems, rows)
    return on_padded_rows(
        lambda rows: _reduced_states(circuit, subsystems, params, rows), params, rows, cost
    )


@program(static_argnums=(1,))
def _reduced_states(circuit: Circuit, subsystems: Subsystems, params: Params, rows: Rows) -> Array:
    return paulis_to_density(pauli_expectations(circuit, subsystems, params, rows))


def count_rows(rows: Any) -> int:
    return len(jax.tree.leaves(rows)[0])


def on_padded_rows(function: Callable[[Any], Array], params: Any, rows: Any, cost: Cost) -> Array:
    """`function(rows)`, by a program that nearby numbers of rows share."""
    if is_traced(params, rows):
        return function(rows)
    n_rows = count_rows(rows)
    return unpadded(function(pad_rows(rows, padded_count(n_rows, cost.seconds))), n_rows)


def expectation_cost(circuit: Circuit, subsystems: Subsystems, rows: Rows) -> Cost:
    """Of `pauli_expectations`. A job that no route fits is refused here."""
    if isinstance(rows, ConeStates | ConeEstimates):
        return Cost.of_floats(sum(values.size // len(values) for values in rows.values))
    if isinstance(rows, Amplitudes):
        return given_states_route(circuit, subsystems).cost
    return expectation_route(circuit, subsystems, count_rows(rows)).cost


def pauli_expectations(
    circuit: Circuit, subsystems: Subsystems, params: Params, rows: Rows, *, identity: bool = True
) -> Array:
    """(N, words): every Pauli word on each subsystem, end to end; words count up in I, X, Y, Z."""
    if isinstance(rows, ConeEstimates):
        rows = ConeStates(tuple(values[:, 0] for values in rows.values))
    if isinstance(rows, ConeStates):
        plan, outputs, words = observable_plan(circuit, subsystems)
        tensors = plan.run_without_data(params)
        values = [
            matmul(states, tensors[output.batch][output.copy])
            for states, output in zip(rows.values, outputs, strict=True)
        ]
        picks = (
            (values[cone], which[not identity :])
            for cone, which in map(words.__getitem__, subsystems)
        )
        return jnp.concatenate([own[:, which] for own, which in picks], axis=1)
    if isinstance(rows, tuple):
        route, rows = given_states_route(circuit, subsystems), rows.values
    else:
        route = expectation_route(circuit, subsystems, len(rows))
    return (route if identity else route.without_identity()).run(params, rows)
