"""QAOA states: from |+>, each layer applies exp(-iγH) and then exp(-iβ ΣX)."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from qjax._checks import check_count, check_key
from qjax.simulator import evolve, max_stored_qubits, sample_bits, to_amplitudes, to_probabilities

from ._depth_one import depth_one_energy
from ._problems import Ising, Problem, as_floats, check_problem

# sampler(problem, gammas, betas, shots) gives (shots, m) bits; column i is variable i.
Sampler = Callable[[Problem, np.ndarray, np.ndarray, int], ArrayLike]

_CLOSED_FORM_QUBITS = 13  # below this, a state is as cheap and compiles sooner


def max_qubits(*, flip_symmetric: bool = True) -> int:
    """The largest problem whose state and gradient fit the memory of the default device."""
    return max_stored_qubits() + flip_symmetric


def expectation(problem: Problem, gammas: Any, betas: Any) -> Array:
    """⟨H⟩, with a reverse-mode gradient whose memory does not grow with depth.

    One layer on an `Ising` problem has a closed form, so it takes any number of qubits.

    >>> problem = qjax.qaoa.Ising([[0, 1], [0, 0]])
    >>> round(float(qjax.qaoa.expectation(problem, [np.pi / 4], [np.pi / 8])), 5)
    1.0
    """
    gammas, betas = as_layers(gammas, betas)
    check_energy_fits(problem, len(gammas))
    return energy(problem, gammas, betas)


def probabilities(problem: Problem, gammas: Any, betas: Any) -> Array:
    """The 2**m outcome probabilities; qubit 0 is the most significant bit."""
    _check_state_fits(problem)
    return _probabilities(problem, *as_layers(gammas, betas))


def state(problem: Problem, gammas: Any, betas: Any) -> Array:
    """The 2**m amplitudes; qubit 0 is the most significant bit."""
    _check_state_fits(problem)
    return _state(problem, *as_layers(gammas, betas))


def sample(problem: Problem, gammas: Any, betas: Any, shots: int, *, key: Array) -> Array:
    """Measure every qubit `shots` times. Column i of the (shots, m) bits is variable i."""
    check_key(key)
    shots = check_count("shots", shots)
    return sample_bits(key, probabilities(problem, gammas, betas), shots)


def simulated_sampler(key: Array) -> Sampler:
    """A `Sampler` on the simulator, with fresh shots in every call."""

    check_key(key)

    def sampler(problem: Problem, gammas: np.ndarray, betas: np.ndarray, shots: int) -> Array:
        nonlocal key
        key, call_key = jax.random.split(key)
        return sample(problem, gammas, betas, shots, key=call_key)

    return sampler


def landscape(problem: Problem, gammas: Any, betas: Any) -> Array:
    """⟨H⟩ after one layer, with a row for each γ and a column for each β."""
    check_energy_fits(problem, depth=1)
    return _landscape(problem, _as_angles("gammas", gammas), _as_angles("betas", betas))


@jax.jit
def energy(problem: Problem, gammas: Array, betas: Array) -> Array:
    if isinstance(problem, Ising) and _takes_closed_form(problem, len(gammas)):
        return depth_one_energy(problem, gammas[0], betas[0])
    diagonal = problem.stored_diagonal()
    planes = evolve(diagonal, gammas, betas, problem.flip_symmetric)
    return jnp.sum(to_probabilities(planes) * diagonal) + problem.offset


@jax.jit
def _probabilities(problem: Problem, gammas: Array, betas: Array) -> Array:
    planes = evolve(problem.stored_diagonal(), gammas, betas, problem.flip_symmetric)
    stored = to_probabilities(planes)
    return _with_mirror_image(stored / 2) if problem.flip_symmetric else stored


@jax.jit
def _state(problem: Problem, gammas: Array, betas: Array) -> Array:
    planes = evolve(problem.stored_diagonal(), gammas, betas, problem.flip_symmetric)
    stored = to_amplitudes(planes) * jnp.exp(-1j * problem.offset * gammas.sum())
    return _with_mirror_image(stored * 0.5**0.5) if problem.flip_symmetric else stored


@jax.jit
def _landscape(problem: Problem, gammas: Array, betas: Array) -> Array:
    def row(gamma: Array) -> Array:
        def point(beta: Array) -> Array:
            return energy(problem, gamma[None], beta[None])

        # The closed form shares its costly part across β; states are held one at a time.
        if _takes_closed_form(problem, depth=1):
            return jax.vmap(point)(betas)
        return jax.lax.map(point, betas)

    return jax.lax.map(row, gammas)


def _with_mirror_image(half: Array) -> Array:
    return jnp.concatenate([half, half[::-1]])


def _takes_closed_form(problem: Problem, depth: int) -> bool:
    return isinstance(problem, Ising) and depth == 1 and problem.n_qubits >= _CLOSED_FORM_QUBITS


def check_energy_fits(problem: Problem, depth: int) -> None:
    if not _takes_closed_form(problem, depth):
        _check_state_fits(problem)


def _check_state_fits(problem: Problem) -> None:
    check_problem(problem)
    limit = max_qubits(flip_symmetric=problem.flip_symmetric)
    if problem.n_qubits > limit:
        raise ValueError(
            f"A state of {problem.n_qubits} qubits is too large to simulate: this device holds "
            f"at most {limit}. Only the depth-1 energy of an Ising problem has no such limit."
        )


def _as_angles(name: str, values: Any) -> Any:
    angles = as_floats(name, values)
    if angles.ndim > 1:
        raise ValueError(f"`{name}` must be a vector of angles, got shape {angles.shape}.")
    return angles if angles.ndim else angles[None]


def as_layers(gammas: Any, betas: Any) -> tuple[Any, Any]:
    gammas, betas = _as_angles("gammas", gammas), _as_angles("betas", betas)
    if len(gammas) != len(betas):
        raise ValueError(
            f"`gammas` and `betas` need one angle each per layer, got {len(gammas)} and "
            f"{len(betas)}."
        )
    return gammas, betas
