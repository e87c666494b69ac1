"""The three ways to ⟨H⟩, and the choice among them: the state, the closed form, light cones."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._checks import is_traced
from qjax.simulator._internal import (
    evolve,
    evolve_by_steps,
    max_stored_qubits,
    mean_after_layers,
    to_amplitudes,
    to_probabilities,
)

from ._depth_one import depth_one_energy
from ._light_cones import cone_widths, light_cone_energy
from ._mixers import Mixer, RegisterMixer, Transverse, XYRing, as_mixer
from ._problems import MOST_DENSE_QUBITS, Diagonal, Ising, Polynomial, Problem, check_problem

_CLOSED_FORM_QUBITS = 13  # below this, a state is as cheap and compiles sooner
_LIGHT_CONE_QUBITS = 23  # below this, a whole search on the state is over before cones compile
_MOST_LISTED_DEGREE = 32  # above this mean degree, a matrix is cheaper than a list of triangles


def max_qubits(*, flip_symmetric: bool = True) -> int:
    """The largest problem whose state and gradient fit the memory of the default device.

    Args:
        flip_symmetric: whether half the state is enough, as with no fields and the usual mixer.

    Returns:
        A number of qubits.
    """
    return max_stored_qubits() + flip_symmetric


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class WholeState:
    problem: Problem
    mixer: RegisterMixer | None  # None stands for the transverse one

    @property
    def _mirrored(self) -> bool:
        return self.problem.flip_symmetric and self.mixer is None

    def _diagonal(self) -> Array:
        stored = self.problem.stored_diagonal()
        if self.problem.flip_symmetric and not self._mirrored:
            return _with_mirror_image(stored)
        return stored

    def _planes(self, diagonal: Array, gammas: Array, betas: Array) -> tuple[Array, Array]:
        if self.mixer is None:
            return evolve(diagonal, gammas, betas, self._mirrored)
        return evolve_by_steps(diagonal, gammas, betas, self.mixer.start(), self.mixer.steps)

    def energy(self, gammas: Array, betas: Array) -> Array:
        diagonal = self._diagonal()
        if self.mixer is None:
            return mean_after_layers(diagonal, gammas, betas, self._mirrored) + self.problem.offset
        stored = to_probabilities(self._planes(diagonal, gammas, betas))
        return jnp.sum(stored * diagonal) + self.problem.offset

    def probabilities(self, gammas: Array, betas: Array) -> Array:
        stored = to_probabilities(self._planes(self._diagonal(), gammas, betas))
        return _with_mirror_image(stored / 2) if self._mirrored else stored

    def state(self, gammas: Array, betas: Array) -> Array:
        planes = self._planes(self._diagonal(), gammas, betas)
        stored = to_amplitudes(planes) if self.mixer is None else jax.lax.complex(*planes)
        stored *= jnp.exp(-1j * self.problem.offset * gammas.sum())
        return _with_mirror_image(stored * 0.5**0.5) if self._mirrored else stored


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ClosedForm:
    problem: Ising | Polynomial

    def energy(self, gammas: Array, betas: Array) -> Array:
        return depth_one_energy(self.problem, gammas[0], betas[0])


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LightCones:
    problem: Polynomial
    mixer: Mixer = field(metadata={"static": True})

    def energy(self, gammas: Array, betas: Array) -> Array:
        return light_cone_energy(self.problem, gammas, betas, self.mixer)


Route = WholeState | ClosedForm | LightCones


def whole_state(problem: Problem, mixer: Mixer | None) -> WholeState:
    check_problem(problem)
    mixer = as_mixer(mixer, problem.n_qubits)
    if problem.n_qubits > (limit := _state_limit(problem, mixer)):
        raise ValueError(
            f"A state of {problem.n_qubits} qubits is too large to simulate: this device holds "
            f"at most {limit}. Amplitudes, probabilities, shots and any objective but the energy "
            "need the whole state; the energy of a sparse problem does not."
        )
    if isinstance(problem, Polynomial) and problem.degree <= 2:
        problem = problem.ising()
    tables = None if isinstance(mixer, Transverse) else mixer.on_register(problem.n_qubits)
    return WholeState(problem, tables)


def energy_route(problem: Problem, depth: int, mixer: Mixer | None) -> Route:
    """The cheapest route that gives ⟨H⟩."""
    check_problem(problem)
    n_qubits, mixer = problem.n_qubits, as_mixer(mixer, problem.n_qubits)
    if isinstance(problem, Diagonal) or n_qubits < _CLOSED_FORM_QUBITS:
        return whole_state(problem, mixer)
    quadratic = isinstance(problem, Ising) or problem.degree <= 2
    if quadratic and depth == 1 and isinstance(mixer, Transverse):
        return ClosedForm(_for_closed_form(problem))

    limit = _state_limit(problem, mixer)
    if n_qubits < _LIGHT_CONE_QUBITS and n_qubits <= limit:
        return whole_state(problem, mixer)
    fault = _why_no_light_cones(problem, mixer, limit)
    if n_qubits <= limit and (fault or not _cones_are_cheaper(problem.polynomial(), depth, mixer)):
        return whole_state(problem, mixer)
    if fault:
        raise ValueError(
            f"A state of {n_qubits} qubits is too large to simulate: this device holds at most "
            f"{limit}. Light cones cannot replace it, as {fault}."
        )
    return LightCones(problem.polynomial(), mixer)


def _state_limit(problem: Problem, mixer: Mixer) -> int:
    return max_qubits(flip_symmetric=problem.flip_symmetric and isinstance(mixer, Transverse))


def _for_closed_form(problem: Ising | Polynomial) -> Ising | Polynomial:
    if isinstance(problem, Polynomial) or problem.is_sparse:
        terms = problem.polynomial()
        return terms.ising() if terms.n_qubits <= MOST_DENSE_QUBITS else terms
    wide = problem.n_qubits > MOST_DENSE_QUBITS
    return (
        problem.polynomial() if wide and _mean_degree(problem) <= _MOST_LISTED_DEGREE else problem
    )


def _mean_degree(problem: Ising | Polynomial) -> float:
    """The neighbours of an average qubit. Any entry of a traced matrix may be one."""
    if isinstance(problem, Ising) and not problem.is_sparse:
        if is_traced(problem.couplings):
            return problem.n_qubits - 1
        return 2 * np.count_nonzero(np.asarray(problem.couplings)) / problem.n_qubits
    incidence = problem.polynomial().incidence
    return (incidence.T @ incidence).nnz / problem.n_qubits - 1


def _why_no_light_cones(problem: Ising | Polynomial, mixer: Mixer, limit: int) -> str | None:
    if isinstance(mixer, XYRing) and isinstance(mixer.start, int):
        return "a Dicke state entangles every qubit; start the XYRing from a bit string"
    if isinstance(problem, Ising) and not problem.is_sparse and is_traced(problem.couplings):
        return "a traced matrix hides its zeros; pass the problem's `polynomial()`"
    if (degree := _mean_degree(problem)) > limit:
        return f"the problem is dense, with {degree:.0f} neighbours to a qubit"
    return None


def _cones_are_cheaper(problem: Polynomial, depth: int, mixer: Mixer) -> bool:
    if isinstance(mixer, XYRing):  # it widens cones beyond the problem's own graph
        return False
    return bool(np.exp2(cone_widths(problem, depth)).sum() < 2**problem.n_qubits)


def _with_mirror_image(half: Array) -> Array:
    return jnp.concatenate([half, half[::-1]])
