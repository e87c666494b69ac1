"""The energy of one QAOA layer on a problem of degree 2, in closed form.

With c(x) = cos 2γx, s(x) = sin 2γx, and products over the other qubits w:

    ⟨Z_u⟩ = sin 2β · s(h_u) Π c(J_uw)
    ⟨Z_u Z_v⟩ = sin 4β / 2 · s(J_uv) (c(h_u) Π c(J_uw) + c(h_v) Π c(J_vw))
        + sin² 2β / 2 · (c(h_u − h_v) Π c(J_uw − J_vw) − c(h_u + h_v) Π c(J_uw + J_vw))
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ._neighbourhoods import Runs, neighbourhoods
from ._problems import Ising, Polynomial


def depth_one_energy(problem: Ising | Polynomial, gamma: Array, beta: Array) -> Array:
    sums = (
        _matrix_sums(problem, gamma) if isinstance(problem, Ising) else _edge_sums(problem, gamma)
    )
    single, direct, shared = sums
    sin = jnp.sin(2 * beta)
    return problem.offset + sin * single + jnp.sin(4 * beta) * direct + sin**2 * shared


def _matrix_sums(problem: Ising, gamma: Array) -> Array:
    """The factors of sin 2β, sin 4β and sin² 2β, in cubic time."""
    upper = jnp.triu(problem.couplings, 1)
    couplings = upper + upper.T
    fields = jnp.zeros(problem.n_qubits) if problem.fields is None else problem.fields
    qubits = jnp.arange(problem.n_qubits)

    def cos(strength: Array) -> Array:
        return jnp.cos(2 * gamma * strength)

    # The sums and differences of angles come from these, as a cosine costs far more than a product.
    cosines, sines = cos(couplings), jnp.sin(2 * gamma * couplings)

    @jax.checkpoint
    def terms_of(qubit: Array) -> Array:
        """This qubit's field term, and its half of each pair term."""
        row, field = couplings[qubit], fields[qubit]
        bystanders = (qubits[:, None] != qubit) & (qubits[:, None] != qubits)  # (third, partner)
        own = cosines[qubit][:, None]
        even, odd = own * cosines, sines[qubit][:, None] * sines
        alone, aligned, opposed = (
            _column_products(jnp.where(bystanders, factors, 1))
            for factors in (own, even - odd, even + odd)
        )
        single = field * jnp.sin(2 * gamma * field) * alone[qubit]
        direct = jnp.sum(row * sines[qubit] * alone) * cos(field) / 2
        shared = jnp.sum(row * (cos(field - fields) * opposed - cos(field + fields) * aligned)) / 4
        return jnp.stack([single, direct, shared])

    return jax.lax.map(terms_of, qubits).sum(axis=0)


@jax.custom_jvp
def _column_products(factors: Array) -> Array:
    return factors.prod(axis=0)


@_column_products.defjvp
def _column_products_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """By division, which is several times as fast as JAX's own rule. A zero becomes tiny first."""
    (factors,), (changes,) = primals, tangents
    factors += (factors == 0) * jnp.finfo(factors.dtype).eps ** 2
    products = _column_products(factors)
    return products, jnp.sum(products / factors * changes, axis=0)


def _edge_sums(problem: Polynomial, gamma: Array) -> Array:
    """The same factors, in a time that follows the number of edges and triangles."""
    pairs, couplings, fields = problem.pairs_and_fields()
    around = neighbourhoods(pairs, problem.n_qubits)
    first, second = pairs.T
    couplings, fields = jnp.asarray(couplings), jnp.asarray(fields)

    def cos(strength: Array) -> Array:
        return jnp.cos(2 * gamma * strength)

    def products(runs: Runs) -> Array:
        return _products(blocks[runs.blocks], runs.owners, runs.n_owners)

    blocks = _block_sums(_logarithms(cos(couplings[around.edges])))
    single = jnp.sum(fields * jnp.sin(2 * gamma * fields) * products(around.of_qubit))
    alone = products(around.without_partner).reshape(2, -1) * cos(fields[pairs.T])
    direct = jnp.sum(couplings * jnp.sin(2 * gamma * couplings) * alone) / 2

    # A qubit that neighbours only one end of an edge gives both of the last products one factor.
    private = products(around.without_shared).reshape(2, -1).prod(axis=0)
    base, near, far = around.triangles
    opposed, aligned = (
        cos(fields[first] + sign * fields[second])
        * _products(_logarithms(cos(couplings[near] + sign * couplings[far])), base, len(pairs))
        for sign in (-1, 1)
    )
    return jnp.stack([single, direct, jnp.sum(couplings * private * (opposed - aligned)) / 2])


def _logarithms(cosines: Array) -> Array:
    """log |c| and whether c is negative, which both add up. No float has a cosine of exactly 0."""
    return jnp.stack([jnp.log(jnp.abs(cosines)), cosines < 0], axis=1)


def _products(logarithms: Array, owners: np.ndarray, n_owners: int) -> Array:
    size, negatives = jax.ops.segment_sum(logarithms, owners, n_owners).T
    return jnp.exp(size) * jnp.where(negatives % 2 == 1, -1, 1)


def _block_sums(values: Array) -> Array:
    """The rows, then the sums of their aligned pairs, of fours, and so on, end to end."""
    levels = [values]
    while (half := len(levels[-1]) // 2) > 0:
        levels.append(levels[-1][: 2 * half].reshape(half, 2, -1).sum(axis=1))
    return jnp.concatenate(levels)
