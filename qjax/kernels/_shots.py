"""The projected kernel from finitely many shots."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from qjax._checks import as_real, check_count, check_key
from qjax._numerics import as_working, einsum, matmul
from qjax.circuits import Params
from qjax.simulator import States

from ._arguments import as_weights
from ._base import Kernel
from ._gram import features
from ._projected import ProjectedKernel


def bloch_qubits(kernel: Kernel) -> list[int]:
    """Each term's qubit, for a kernel that Bloch vectors determine."""
    if not isinstance(kernel, ProjectedKernel):
        raise ValueError(
            f"Shots and backends need a ProjectedKernel; a {type(kernel).__name__} is exact and "
            "simulator-only."
        )
    if wide := [wires for wires in kernel.subsystems if len(wires) > 1]:
        raise ValueError(f"Bloch vectors need terms of one qubit, but one term has {wide[0]}.")
    return [qubit for (qubit,) in kernel.subsystems]


def sample_bloch_vectors(
    kernel: ProjectedKernel, params: Params, x: ArrayLike | States, *, key: Array, shots: int = 1024
) -> Array:
    """Each term's Bloch vector, from finitely many simulated shots.

    Qubits are drawn independently, although on a device they share shots.

    Args:
        kernel: a projected kernel whose terms are single qubits.
        params: its parameters.
        x: (N, columns), or `States`.
        key: draws the outcomes.
        shots: the outcomes for each of X, Y and Z.

    Returns:
        Their means, (N, terms, 3).
    """
    check_key(key)
    n_terms, shots = len(bloch_qubits(kernel)), check_count("shots", shots)
    values = features(kernel, params, x)
    exact = math.sqrt(2) * values.reshape(len(values), n_terms, -1)[..., -3:]
    chance = jnp.clip((1 + exact) / 2, 0, 1)
    return 2 * jax.random.binomial(key, shots, chance, dtype=exact.dtype) / shots - 1


def bloch_gram(
    kernel: ProjectedKernel,
    vectors: ArrayLike,
    vectors2: ArrayLike | None = None,
    *,
    shots: int,
    weights: ArrayLike | None = None,
    repair: bool = False,
) -> Array:
    """An unbiased estimate of `qjax.gram`, from Bloch vectors that took `shots` shots an axis.

    Args:
        kernel: a projected kernel whose terms are single qubits.
        vectors: (N, terms, 3).
        vectors2: (M, terms, 3), from other shots. The default is `vectors`.
        shots: how many outcomes each number is the mean of.
        weights: (terms,), by default uniform.
        repair: sets a training Gram's negative eigenvalues to 0, at the price of some bias. A
            cross Gram is never repaired.

    Returns:
        The matrix, (N, M).

    >>> kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits=4, depth=2))
    >>> params, key = kernel.init(jax.random.key(0)), jax.random.key(1)
    >>> vectors = qjax.sample_bloch_vectors(kernel, params, np.eye(4), key=key, shots=100)
    >>> qjax.bloch_gram(kernel, vectors, shots=100).shape
    (4, 4)
    """
    training = vectors2 is None or vectors2 is vectors
    first = _as_vectors(kernel, "vectors", vectors)
    second = first if training else _as_vectors(kernel, "vectors2", vectors2)
    shots, weights = check_count("shots", shots, 2), as_weights(kernel, weights)
    products = einsum("ita,t,jta->ij", first, weights, second)
    matrix = (kernel.identity * weights.sum() + products) / 2
    if not training:
        return matrix
    # A mean m of ±1 outcomes meets itself there, and m² is too large by (1 - m²)/(shots - 1).
    matrix -= jnp.diag(einsum("ita,t->i", 1 - first**2, weights) / (2 * (shots - 1)))
    if repair:
        values, basis = jnp.linalg.eigh(matrix)
        matrix = matmul(basis * jnp.maximum(values, 0)[None], basis.T)
    return (matrix + matrix.T) / 2


def _as_vectors(kernel: Kernel, name: str, vectors: Any) -> Array:
    n_terms, values = len(bloch_qubits(kernel)), as_real(name, vectors)
    if values.shape[1:] != (n_terms, 3):
        raise ValueError(f"`{name}` must have shape (N, {n_terms}, 3), got {values.shape}.")
    return as_working(values)
