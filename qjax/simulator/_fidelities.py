"""Pure states in a form that gives their overlaps, and those overlaps.

An embedded row is either real and imaginary amplitudes, (2 * 2**n,), or a chain of sites.
"""

import jax.numpy as jnp
from jax import Array

from qjax._numerics import matmul
from qjax.circuits import Circuit, Params

from ._choice import overlap_route
from ._inputs import Rows
from ._memory import check_fits
from .bonds._chains import Chains
from .bonds._overlaps import chain_amplitudes, chain_fidelities


def state_embedding(circuit: Circuit, params: Params, rows: Rows) -> Array:
    """Given states are left as they are: the circuit turns them all alike, and cancels."""
    if isinstance(rows, tuple):
        return jnp.asarray(rows.values)
    route = overlap_route(circuit)
    return route.run(params, rows).reshape(len(rows), *route.shape)


def as_dense(circuit: Circuit, states: Array) -> Array:
    """Embedded rows as amplitudes."""
    if states.ndim == 2:
        return states
    what = f"Writing out {len(states)} states of {circuit.n_qubits} qubits"
    check_fits(
        4 * len(states) * states.shape[-1] << circuit.n_qubits, what, "Use `gram` on chains."
    )
    route = overlap_route(circuit) if circuit.n_features else None  # given chains are in order
    order = route.qubit_of_site if isinstance(route, Chains) else list(range(circuit.n_qubits))
    return chain_amplitudes(states, order)


def fidelities(circuit: Circuit, first: Array, second: Array | None = None) -> Array:
    """|<ψ|ψ′>|² for all pairs of embedded rows. `second` defaults to `first`, at half the work."""
    if first.ndim > 2 and (second is None or second.ndim > 2):
        return chain_fidelities(first, second)
    first = as_dense(circuit, first)
    if second is None:
        # Re + Im of the overlaps has Re - Im as its transpose, so one product gives both.
        squares = matmul(first + _times_i(first), first.T) ** 2
        return (squares + squares.T) / 2
    second = as_dense(circuit, second)
    return matmul(first, second.T) ** 2 + matmul(_times_i(first), second.T) ** 2


def _times_i(amplitudes: Array) -> Array:
    real, imag = jnp.split(amplitudes, 2, axis=-1)
    return jnp.concatenate([-imag, real], axis=-1)
