"""The energy of one QAOA layer on an Ising problem, in closed form and cubic time."""

import jax
import jax.numpy as jnp
from jax import Array

from ._problems import Ising


def depth_one_energy(problem: Ising, gamma: Array, beta: Array) -> Array:
    upper = jnp.triu(problem.couplings, 1)
    couplings = upper + upper.T
    fields = jnp.zeros(problem.n_qubits) if problem.fields is None else problem.fields
    qubits = jnp.arange(problem.n_qubits)

    def cos(strength: Array) -> Array:
        return jnp.cos(2 * gamma * strength)

    @jax.checkpoint
    def terms_of(qubit: Array) -> Array:
        """This qubit's field term, and its half of each pair term."""
        row, field = couplings[qubit], fields[qubit]
        bystanders = (qubits != qubit) & (qubits != qubits[:, None])  # (partner, third qubit)
        strengths = jnp.stack(
            [jnp.broadcast_to(row, upper.shape), row + couplings, row - couplings]
        )
        alone, aligned, opposed = jnp.prod(jnp.where(bystanders, cos(strengths), 1), axis=-1)
        single = field * jnp.sin(2 * gamma * field) * alone[qubit]
        direct = jnp.sum(row * jnp.sin(2 * gamma * row) * alone) * cos(field) / 2
        shared = jnp.sum(row * (cos(field - fields) * opposed - cos(field + fields) * aligned)) / 4
        return jnp.stack([single, direct, shared])

    single, direct, shared = jax.lax.map(terms_of, qubits).sum(axis=0)
    sin = jnp.sin(2 * beta)
    return problem.offset + sin * single + jnp.sin(4 * beta) * direct + sin**2 * shared
