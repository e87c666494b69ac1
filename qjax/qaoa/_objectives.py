"""What a search for angles may aim at, in place of ⟨H⟩."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from qjax._programs import program

from ._mixers import Mixer, XYRing
from ._problems import Diagonal, Problem, in_float64


@dataclass(frozen=True)
class CVaR:
    """The mean energy of the best shots (Barkoutsos et al., arXiv:1907.04769), as an objective.

    Args:
        alpha: the share of shots that count, above 0 and at most 1. At 1 this is ⟨H⟩.
    """

    alpha: float = 0.1

    def __post_init__(self) -> None:
        if not (isinstance(self.alpha, Real) and 0 < self.alpha <= 1):
            raise ValueError(f"`alpha` must be above 0 and at most 1, got {self.alpha!r}.")


Objective = str | CVaR | Callable[[Array, Array], Array]


class Goal(NamedTuple):
    """A search raises `score(probabilities)`; the objective's value is `shift + slope * score`."""

    score: Partial | None  # None stands for ⟨H⟩, which needs no probabilities
    shift: float
    slope: float


def as_goal(objective: Objective, problem: Problem, mixer: Mixer | None, slope: float) -> Goal:
    """`slope` is the scale of H, with a minus sign if low energies are the good ones."""
    energies = all_energies(problem)
    if isinstance(objective, CVaR):
        mean = float(energies.mean())
        gains = (energies - mean) / slope
        order = np.argsort(-gains).astype(np.int32)
        return Goal(Partial(_tail_mean, order, gains[order], objective.alpha), mean, slope)
    if callable(objective) and not isinstance(objective, type):
        return Goal(
            Partial(_users_score, Partial(objective), energies, np.sign(slope)), 0, np.sign(slope)
        )
    if objective != "optimum":
        raise ValueError(
            "`objective` must be 'energy', 'optimum', `qaoa.CVaR(alpha)` or a function of the "
            f"probabilities and the energies, got {objective!r}."
        )
    gains = energies * np.sign(slope)
    # Equal energies differ by rounding, where they were summed in different orders.
    rounding = 4 * problem.n_qubits * np.spacing(np.abs(energies).max())
    if isinstance(mixer, XYRing):
        gains[np.bitwise_count(np.arange(len(gains))) != mixer.weight] = -np.inf
    return Goal(Partial(_chance, gains >= gains.max() - rounding), 0, 1)


def all_energies(problem: Problem) -> np.ndarray:
    """In float64, since they decide which bit strings are the best."""
    if isinstance(problem, Diagonal):
        return np.asarray(problem.values, np.float64)
    with jax.enable_x64(True):
        stored = np.asarray(_stored_diagonal(in_float64(problem)))
    return float(problem.offset) + (
        np.r_[stored, stored[::-1]] if problem.flip_symmetric else stored
    )


@program()
def _stored_diagonal(problem: Problem) -> Array:
    return problem.stored_diagonal()


def _tail_mean(order: Array, gains: Array, alpha: Array, probabilities: Array) -> Array:
    """The mean of the best `alpha` of the outcomes; `gains` falls along `order`."""
    ranked = probabilities[order]
    edge = gains[jnp.minimum(jnp.sum(jnp.cumsum(ranked) < alpha), len(gains) - 1)]
    return edge + jnp.sum(ranked * jnp.maximum(gains - edge, 0)) / alpha


def _chance(chosen: Array, probabilities: Array) -> Array:
    return jnp.sum(probabilities, where=chosen)


def _users_score(objective: Partial, energies: Array, sign: Array, probabilities: Array) -> Array:
    value = jnp.asarray(objective(probabilities, energies))
    if value.shape:
        raise ValueError(f"`objective` must return one number, got shape {value.shape}.")
    return sign * value
