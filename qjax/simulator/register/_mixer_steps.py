"""Diagonal layers that alternate with a mixer given as a table of steps, from any start state."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ._diagonal_layers import Planes, turn_phases, undo_layers


class MixerSteps(NamedTuple):
    """A mixer as a product of exp(-iβG), with a row of each table for each real symmetric G.

    (Gψ)[i] = stay[p] ψ[i] + flip[p] ψ[i ^ mask], where p is the parity of the bits `i & mask`.
    stay[p]² + flip[p]² is 0 or 1, so that G² is a projector.
    """

    masks: ArrayLike  # (steps,)
    stay: ArrayLike  # (steps, 2)
    flip: ArrayLike  # (steps, 2)


@jax.custom_vjp
def evolve_by_steps(
    diagonal: Array, gammas: Array, betas: Array, start: Array, steps: MixerSteps
) -> Planes:
    """From the real amplitudes `start`, apply exp(-iγ·diagonal) and the mixer for each γ and β.

    The result is the real and imaginary part of the state. `start` and `steps` get no gradient.
    """

    def layer(planes: Planes, angles: tuple[Array, Array]) -> tuple[Planes, None]:
        gamma, beta = angles
        planes = turn_phases(planes, gamma, diagonal)
        return lax.scan(lambda p, step: (_turn(p, step, beta), None), planes, steps)

    return lax.scan(layer, (start, jnp.zeros_like(start)), (gammas, betas))[0]


def _forward(
    diagonal: Array, gammas: Array, betas: Array, start: Array, steps: MixerSteps
) -> tuple[Planes, tuple]:
    planes = evolve_by_steps(diagonal, gammas, betas, start, steps)
    return planes, (planes, diagonal, gammas, betas, steps)


def _backward(saved: tuple, cotangent: Planes) -> tuple[Array | None, ...]:
    final, diagonal, gammas, betas, steps = saved

    def unmix(planes: Planes, cotangent: Planes, beta: Array) -> tuple[Planes, Planes, Array]:
        def undo_step(pair: tuple[Planes, Planes], step: MixerSteps) -> tuple[tuple, Array]:
            planes, cotangent = pair
            (real, imag), _ = _generator(planes, step)
            d_beta = jnp.sum(cotangent[0] * imag - cotangent[1] * real)
            return (_turn(planes, step, -beta), _turn(cotangent, step, -beta)), d_beta

        (planes, cotangent), d_betas = lax.scan(undo_step, (planes, cotangent), steps, reverse=True)
        return planes, cotangent, d_betas.sum()

    return *undo_layers(unmix, final, cotangent, diagonal, gammas, betas), None, None


evolve_by_steps.defvjp(_forward, _backward)


def _generator(planes: Planes, step: MixerSteps) -> tuple[Planes, Array]:
    """Gψ, and the diagonal of G²."""
    indices = lax.iota(jnp.int32, len(planes[0]))
    odd = lax.population_count(indices & step.masks) & 1 == 1
    pairs = jnp.asarray(step.stay), jnp.asarray(step.flip)
    stay, flip = (jnp.where(odd, pair[1], pair[0]) for pair in pairs)
    real, imag = (stay * plane + flip * plane[indices ^ step.masks] for plane in planes)
    return (real, imag), stay**2 + flip**2


def _turn(planes: Planes, step: MixerSteps, beta: Array) -> Planes:
    (real, imag), moved = _generator(planes, step)
    cos, sin = lax.optimization_barrier((jnp.cos(beta), jnp.sin(beta)))  # not once per amplitude
    kept = 1 + (cos - 1) * moved
    return kept * planes[0] + sin * imag, kept * planes[1] - sin * real
