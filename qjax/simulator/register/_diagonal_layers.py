"""Alternating diagonal and mixer layers on a whole register, with an adjoint gradient.

The state is held as the real and imaginary planes of S^⊗n |ψ>. There the mixer exp(-iβX) is
the real rotation exp(-iβY), which halves its work; diagonal layers and probabilities are the
same in both frames.

A `mirrored` state has one more qubit than it stores. Flipping every bit leaves it alone, so
only the half with qubit 0 in |0> is kept, scaled to norm 1.
"""

import math
from collections.abc import Callable
from functools import partial

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_derivatives import CustomVJPPrimal, SymbolicZero

from qjax._device import device_bytes, on_cpu
from qjax._numerics import cos_sin, einsum, matmul, real_dtype

Planes = tuple[Array, Array]

_INDEX_BITS = 30  # amplitudes are counted in int32
_PLANES_IN_A_GRADIENT = 12  # state, cotangent, diagonal and their scratch copies
_MOST_BATCHED_AMPLITUDES = 1 << 8  # on a CPU, a batch of larger states falls out of the cache


def max_stored_qubits() -> int:
    """The most qubits whose amplitudes, with a gradient, fit the default device."""
    amplitudes = device_bytes() // (_PLANES_IN_A_GRADIENT * real_dtype().itemsize)
    return min(amplitudes.bit_length() - 1, _INDEX_BITS)


def index_bits(indices: Array, width: int) -> Array:
    """The bits of each index along a new last axis, most significant first."""
    return (indices[..., None] >> jnp.arange(width - 1, -1, -1, dtype=indices.dtype)) & 1


def quadratic_table(matrix: Array, linear: Array, heads: Array, tails: Array) -> Array:
    """vᵀ·matrix·v + linear·v for each v made of a row of `heads` and a row of `tails`."""
    cut = heads.shape[1]
    chex.assert_shape(matrix, (cut + tails.shape[1],) * 2)

    def within(rows: Array, part: slice) -> Array:
        return jnp.sum((matmul(rows, matrix[part, part]) + linear[part]) * rows, axis=1)

    across = matmul(heads, matrix[:cut, cut:] + matrix[cut:, :cut].T)
    # Two more columns carry each half's own terms, so one product writes the whole table.
    left = jnp.column_stack([across, within(heads, slice(cut)), jnp.ones(len(heads))])
    right = jnp.column_stack([tails, jnp.ones(len(tails)), within(tails, slice(cut, None))])
    return matmul(left, right.T)


@partial(jax.custom_vjp, nondiff_argnums=(3,))
def evolve(diagonal: Array, gammas: Array, betas: Array, mirrored: bool) -> Planes:
    """From |+>, apply exp(-iγ·diagonal) and then exp(-iβ ΣX) for each pair of angles."""
    chex.assert_rank([diagonal, gammas], 1)
    chex.assert_equal_shape([gammas, betas])
    return _batched_in_turn(partial(_apply_layers, mirrored), diagonal)(diagonal, gammas, betas)


def _batched_in_turn(function: Callable, plane: Array) -> Callable:
    """`function`, which `vmap` runs on one state after another where that is faster."""
    in_turn = on_cpu() and len(plane) > _MOST_BATCHED_AMPLITUDES
    return jax.custom_batching.sequential_vmap(function) if in_turn else function


def _apply_layers(mirrored: bool, diagonal: Array, gammas: Array, betas: Array) -> Planes:
    def layer(planes: Planes, angles: tuple[Array, Array]) -> tuple[Planes, None]:
        gamma, beta = angles
        return _mix(turn_phases(planes, gamma, diagonal), beta, mirrored), None

    real, imag = _s_gate_phases(diagonal)
    amplitude = len(diagonal) ** -0.5
    return lax.scan(layer, (amplitude * real, amplitude * imag), (gammas, betas))[0]


def _evolve_forward(
    diagonal: Array, gammas: Array, betas: Array, mirrored: bool
) -> tuple[Planes, tuple]:
    planes = evolve(diagonal, gammas, betas, mirrored)
    return planes, (planes, diagonal, gammas, betas)


def _evolve_backward(mirrored: bool, saved: tuple, cotangent: Planes) -> tuple[Array, ...]:
    final, diagonal, gammas, betas = saved
    undo = _batched_in_turn(partial(undo_layers, partial(_unmix, mirrored=mirrored)), diagonal)
    return undo(final, cotangent, diagonal, gammas, betas)


evolve.defvjp(_evolve_forward, _evolve_backward)


@partial(jax.custom_vjp, nondiff_argnums=(3,))
def mean_after_layers(diagonal: Array, gammas: Array, betas: Array, mirrored: bool) -> Array:
    """The mean of `diagonal` in the state of `evolve`. Under `vmap`, no batch of states is held."""
    return _batched_in_turn(partial(_mean, mirrored), diagonal)(diagonal, gammas, betas)


def _mean(mirrored: bool, diagonal: Array, gammas: Array, betas: Array) -> Array:
    return jnp.sum(to_probabilities(evolve(diagonal, gammas, betas, mirrored)) * diagonal)


def _mean_forward(
    diagonal: CustomVJPPrimal, gammas: CustomVJPPrimal, betas: CustomVJPPrimal, mirrored: bool
) -> tuple[Array, tuple]:
    """A scalar's gradient can be taken at once, while its state is still in the cache."""
    step = jax.value_and_grad(partial(_mean, mirrored), (0, 1, 2) if diagonal.perturbed else (1, 2))
    mean, slopes = _batched_in_turn(step, diagonal.value)(diagonal.value, gammas.value, betas.value)
    return mean, slopes if diagonal.perturbed else (None, *slopes)


def _mean_backward(_: bool, slopes: tuple, cotangent: Array) -> tuple:
    if isinstance(cotangent, SymbolicZero):
        return None, None, None
    return jax.tree.map(lambda slope: cotangent * slope, slopes)


mean_after_layers.defvjp(_mean_forward, _mean_backward, symbolic_zeros=True)


def undo_layers(
    unmix: Callable[[Planes, Planes, Array], tuple[Planes, Planes, Array]],
    final: Planes,
    cotangent: Planes,
    diagonal: Array,
    gammas: Array,
    betas: Array,
) -> tuple[Array, ...]:
    """The derivatives by the diagonal, the γ and the β, with no state in between ever stored.

    `unmix` undoes one mixer on a state and its cotangent, and gives the derivative by its β.
    """

    def undo_layer(carry: tuple, angles: tuple[Array, Array]) -> tuple[tuple, tuple]:
        planes, cotangent, d_diagonal = carry
        gamma, beta = angles
        planes, cotangent, d_beta = unmix(planes, cotangent, beta)
        d_phases = cotangent[0] * planes[1] - cotangent[1] * planes[0]
        planes, cotangent = (turn_phases(p, -gamma, diagonal) for p in (planes, cotangent))
        d_gamma = jnp.sum(d_phases * diagonal)
        return (planes, cotangent, d_diagonal + gamma * d_phases), (d_gamma, d_beta)

    start = (final, cotangent, jnp.zeros_like(diagonal))
    (*_, d_diagonal), d_angles = lax.scan(undo_layer, start, (gammas, betas), reverse=True)
    return d_diagonal, *d_angles


def to_probabilities(planes: Planes) -> Array:
    return planes[0] ** 2 + planes[1] ** 2


def to_amplitudes(planes: Planes) -> Array:
    real, imag = _s_gate_phases(planes[0])
    return lax.complex(*planes) * lax.complex(real, -imag)


def _count_ones(plane: Array) -> Array:
    return lax.population_count(lax.iota(jnp.int32, len(plane)))


def _s_gate_phases(plane: Array) -> Planes:
    """The diagonal of S^⊗n: i to the number of ones in each index."""
    ones = _count_ones(plane)
    sign, odd = (1 - (ones & 2)).astype(plane.dtype), (ones & 1).astype(plane.dtype)
    return sign * (1 - odd), sign * odd


def turn_phases(planes: Planes, gamma: Array, diagonal: Array) -> Planes:
    cos, sin = cos_sin(gamma * diagonal)
    real, imag = planes
    return cos * real + sin * imag, cos * imag - sin * real


def _group_widths(plane: Array) -> list[int]:
    """Split the stored qubits evenly into the groups that one matrix product mixes."""
    n_qubits = len(plane).bit_length() - 1
    n_groups = math.ceil(n_qubits / (4 if on_cpu() else 5))
    return [(n_qubits + group) // n_groups for group in range(n_groups)]


def _flips_and_signs(width: int) -> tuple[np.ndarray, np.ndarray]:
    """For each entry of [[c, -s], [s, c]]^⊗width: its power of s, and its sign."""
    row, column = np.indices((1 << width, 1 << width))
    return np.bitwise_count(row ^ column), 1 - 2 * (np.bitwise_count(~row & column) % 2.0)


def _group_rotation(beta: Array, width: int) -> Array:
    flips, signs = _flips_and_signs(width)
    cos, sin = jnp.cos(beta), jnp.sin(beta)
    powers = jnp.stack([cos ** (width - count) * sin**count for count in range(width + 1)])
    return powers[flips] * signs.astype(beta.dtype)


def _rotate_last_group(planes: Planes, rotation: Array) -> Planes:
    """Mix the last qubits and move them to the front, so a full round restores the order."""
    real, imag = (matmul(rotation, p.reshape(-1, len(rotation)).T).ravel() for p in planes)
    return real, imag


def _mirror_generator(planes: Planes) -> Planes:
    """-iX on the qubit that is not stored, which acts as -iY^⊗n on those that are."""
    parity = (1 - 2 * (_count_ones(planes[0]) & 1)).astype(planes[0].dtype)
    real, imag = (parity * plane[::-1] for plane in planes)
    for _ in range(len(real).bit_length() % 4):  # a factor -i for every qubit
        real, imag = imag, -real
    return real, imag


def _mix_mirror_qubit(planes: Planes, beta: Array) -> Planes:
    real, imag = _mirror_generator(planes)
    cos, sin = lax.optimization_barrier((jnp.cos(beta), jnp.sin(beta)))  # not once per amplitude
    return cos * planes[0] + sin * real, cos * planes[1] + sin * imag


def _mix(planes: Planes, beta: Array, mirrored: bool) -> Planes:
    for width in _group_widths(planes[0]):
        planes = _rotate_last_group(planes, _group_rotation(beta, width))
    return _mix_mirror_qubit(planes, beta) if mirrored else planes


def _unmix(
    planes: Planes, cotangent: Planes, beta: Array, mirrored: bool
) -> tuple[Planes, Planes, Array]:
    """Undo the mixer on a state and its cotangent, and give the derivative by β."""
    d_beta = jnp.zeros_like(beta)
    if mirrored:
        for left, right in zip(cotangent, _mirror_generator(planes), strict=True):
            d_beta += jnp.sum(left * right)
        planes, cotangent = (_mix_mirror_qubit(p, -beta) for p in (planes, cotangent))
    for width in _group_widths(planes[0]):
        rotation = _group_rotation(-beta, width)
        planes, cotangent = (_rotate_last_group(p, rotation) for p in (planes, cotangent))
        flips, signs = _flips_and_signs(width)
        generator = (signs * (flips == 1)).astype(beta.dtype)
        for left, right in zip(cotangent, planes, strict=True):
            overlaps = einsum("ar,br->ab", *(p.reshape(1 << width, -1) for p in (left, right)))
            d_beta += jnp.sum(overlaps * generator)
    return planes, cotangent, d_beta
