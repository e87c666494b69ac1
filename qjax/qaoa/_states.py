"""QAOA states: from the mixer's start state, each layer applies exp(-iγH) and then the mixer."""

from collections.abc import Callable

import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from qjax._checks import check_count, check_key
from qjax._programs import program
from qjax.simulator._internal import sample_bits

from ._inputs import as_angles, as_layers
from ._mixers import Mixer
from ._problems import Problem
from ._routes import ClosedForm, Route, WholeState, energy_route, whole_state

# sampler(problem, gammas, betas, shots) gives (shots, m) bits; column i is variable i.
Sampler = Callable[[Problem, np.ndarray, np.ndarray, int], ArrayLike]


def expectation(
    problem: Problem, gammas: ArrayLike, betas: ArrayLike, *, mixer: Mixer | None = None
) -> Array:
    """⟨H⟩, exactly, with a reverse-mode gradient by the angles and the problem's coefficients.

    A wide, sparse problem runs on light cones, and one layer on a problem of degree 2 has a
    closed form. Neither needs the whole state.

    Args:
        problem: the Hamiltonian H.
        gammas: (depth,) angles of the problem's layers.
        betas: (depth,) angles of the mixer's.
        mixer: the start state and mixer; by default |+> and ΣX.

    Returns:
        The energy, as a scalar.

    >>> problem = qjax.qaoa.Ising([[0, 1], [0, 0]])
    >>> round(float(qjax.qaoa.expectation(problem, [np.pi / 4], [np.pi / 8])), 5)
    1.0
    """
    gammas, betas = as_layers(gammas, betas)
    return energy(energy_route(problem, len(gammas), mixer), gammas, betas)


def probabilities(
    problem: Problem, gammas: ArrayLike, betas: ArrayLike, *, mixer: Mixer | None = None
) -> Array:
    """The chance of each outcome.

    Args:
        problem: the Hamiltonian H, on m qubits.
        gammas: (depth,) angles of the problem's layers.
        betas: (depth,) angles of the mixer's.
        mixer: the start state and mixer; by default |+> and ΣX.

    Returns:
        (2**m,) probabilities; qubit 0 is the most significant bit.
    """
    return _probabilities(whole_state(problem, mixer), *as_layers(gammas, betas))


def state(
    problem: Problem, gammas: ArrayLike, betas: ArrayLike, *, mixer: Mixer | None = None
) -> Array:
    """The state after the last layer.

    Args:
        problem: the Hamiltonian H, on m qubits.
        gammas: (depth,) angles of the problem's layers.
        betas: (depth,) angles of the mixer's.
        mixer: the start state and mixer; by default |+> and ΣX.

    Returns:
        (2**m,) complex amplitudes; qubit 0 is the most significant bit.
    """
    return _state(whole_state(problem, mixer), *as_layers(gammas, betas))


def sample(
    problem: Problem,
    gammas: ArrayLike,
    betas: ArrayLike,
    shots: int,
    *,
    key: Array,
    mixer: Mixer | None = None,
) -> Array:
    """Measure every qubit, `shots` times.

    Args:
        problem: the Hamiltonian H, on m qubits.
        gammas: (depth,) angles of the problem's layers.
        betas: (depth,) angles of the mixer's.
        shots: the number of outcomes to draw.
        key: a JAX random key.
        mixer: the start state and mixer; by default |+> and ΣX.

    Returns:
        (shots, m) bits; column i is variable i.
    """
    check_key(key)
    shots = check_count("shots", shots)
    return sample_bits(key, probabilities(problem, gammas, betas, mixer=mixer), shots)


def simulated_sampler(key: Array, *, mixer: Mixer | None = None) -> Sampler:
    """A source of shots on the simulator, with fresh ones in every call.

    Args:
        key: a JAX random key.
        mixer: the start state and mixer; by default |+> and ΣX.

    Returns:
        A function of `(problem, gammas, betas, shots)` that gives (shots, m) bits.
    """
    check_key(key)

    def sampler(problem: Problem, gammas: np.ndarray, betas: np.ndarray, shots: int) -> Array:
        nonlocal key
        key, call_key = jax.random.split(key)
        return sample(problem, gammas, betas, shots, key=call_key, mixer=mixer)

    return sampler


def landscape(
    problem: Problem, gammas: ArrayLike, betas: ArrayLike, *, mixer: Mixer | None = None
) -> Array:
    """⟨H⟩ after one layer, over a grid of angles.

    Args:
        problem: the Hamiltonian H.
        gammas: (rows,) values of γ.
        betas: (columns,) values of β.
        mixer: the start state and mixer; by default |+> and ΣX.

    Returns:
        (rows, columns) energies.
    """
    route = energy_route(problem, 1, mixer)
    return _landscape(route, as_angles("gammas", gammas), as_angles("betas", betas))


@program()
def energy(route: Route, gammas: Array, betas: Array) -> Array:
    return route.energy(gammas, betas)


_probabilities = program()(WholeState.probabilities)
_state = program()(WholeState.state)


@program()
def _landscape(route: Route, gammas: Array, betas: Array) -> Array:
    def row(gamma: Array) -> Array:
        def point(beta: Array) -> Array:
            return route.energy(gamma[None], beta[None])

        # The closed form shares its costly part across β; states are held one at a time.
        if isinstance(route, ClosedForm):
            return jax.vmap(point)(betas)
        return jax.lax.map(point, betas)

    return jax.lax.map(row, gammas)
