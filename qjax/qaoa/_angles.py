"""Choosing QAOA angles."""

from collections.abc import Sized
from dataclasses import dataclass

import jax
import numpy as np
import scipy.optimize
from jax import Array
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from qjax._checks import check_choice, check_count
from qjax._programs import program
from qjax._threads import one_thread

from ._inputs import as_layers
from ._mixers import Mixer
from ._objectives import Goal, Objective, all_energies, as_goal
from ._problems import Diagonal, Ising, Polynomial, Problem, check_problem, in_float64
from ._routes import Route, WholeState, energy_route, whole_state
from ._states import energy

OPTIMIZERS = ("lbfgs", "nelder-mead")
# Smaller problems get idle qubits up to this many, so that they share one compiled program.
SHARED_QUBITS = 10
_MOST_SUMMED_TERMS = 256  # summing more for every amplitude costs as much as the layers do
_RAMP_HEIGHT = 0.4
_TOLERANCE = 1e-5  # relative, and above the rounding of a float32 energy


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Angles:
    """Angles for H as given, and how the search for them went.

    Attributes:
        gammas: (depth,) angles of the problem's layers.
        betas: (depth,) angles of the mixer's.
        energy: ⟨H⟩ at these angles.
        history: the objective at each evaluation.
        converged: whether the optimiser met its tolerance.
        value: the objective at these angles, or None if the objective was the energy.
    """

    gammas: np.ndarray
    betas: np.ndarray
    energy: float
    history: np.ndarray
    converged: bool
    value: float | None = None


def energy_scale(problem: Problem) -> float:
    """The size of H for each qubit. Good values of γ are below its inverse.

    Args:
        problem: the Hamiltonian H, on m qubits.

    Returns:
        √(Var H / m) over all bit strings, or 1 for a constant H.
    """
    check_problem(problem)
    if isinstance(problem, Diagonal):
        variance = float(np.var(np.asarray(problem.values), dtype=np.float64))
    else:
        strengths = jax.tree.leaves(in_float64(_less_mean(problem)[0]))
        variance = sum(np.sum(part**2) for part in strengths)
    return float(np.sqrt(variance / problem.n_qubits)) or 1.0


def optimize(
    problem: Problem,
    depth: int,
    start: Angles | tuple[ArrayLike, ArrayLike] | None = None,
    objective: Objective | None = None,
    *,
    mixer: Mixer | None = None,
    maximize: bool = True,
    optimizer: str = "lbfgs",
    max_evaluations: int = 1000,
) -> Angles:
    """Tune the angles of `depth` layers by a local search.

    Args:
        problem: the Hamiltonian H, on m qubits.
        depth: the number of layers.
        start: `(gammas, betas)` for H as given, each of shape (depth,); or the `Angles` of another
            search, which are interpolated if its depth differs. By default, an annealing ramp.
        objective: "energy" (the default); `CVaR(alpha)`; "optimum", the chance of a best bit
            string that the mixer can reach; or a JAX function of the (2**m,) probabilities and
            the (2**m,) energies that gives one number. All but the first need the whole state.
        mixer: the start state and mixer; by default |+> and ΣX.
        maximize: whether high energies, and high values of your own objective, are the good ones.
        optimizer: "lbfgs", which uses the gradient, or "nelder-mead".
        max_evaluations: about the most evaluations of the objective.

    Returns:
        The angles, their energy, and the history of the search.

    >>> angles = qjax.qaoa.optimize(qjax.qaoa.Ising([[0, 5], [0, 0]]), depth=1)
    >>> round(angles.energy, 2)
    5.0
    """
    depth = check_count("depth", depth)
    max_evaluations = check_count("max_evaluations", max_evaluations)
    check_choice("optimizer", optimizer, OPTIMIZERS)
    # The search runs on (H - mean) / slope, where one ramp and one tolerance suit every problem.
    slope = energy_scale(problem) * (1 if maximize else -1)
    centred, mean = _less_mean(in_float64(problem))
    unit = jax.tree.map(lambda leaf: leaf / slope, centred)
    first = _first_angles(start, depth, slope)

    if objective is None or objective == "energy":
        if mixer is None and isinstance(unit, Ising) and unit.n_qubits < SHARED_QUBITS:
            unit = unit.widened(SHARED_QUBITS)
        route, goal = energy_route(unit, depth, mixer), Goal(None, mean, slope)
    else:
        route = whole_state(unit, mixer)
        goal = as_goal(objective, whole_state(problem, mixer).problem, mixer, slope)
    route, score = jax.device_put((_tabulated(route), goal.score))

    with one_thread():
        found = _climb(route, score, first, optimizer, max_evaluations)
    gammas, betas = found.x.reshape(2, depth)
    unit_energy = found.score if score is None else float(energy(route, gammas, betas))
    return Angles(
        gammas=gammas / slope,
        betas=betas,
        energy=float(mean + slope * unit_energy),
        history=goal.shift + goal.slope * found.history,
        converged=bool(found.success),
        value=None if score is None else float(goal.shift + goal.slope * found.score),
    )


def _less_mean(problem: Problem) -> tuple[Problem, float]:
    """H less its mean over all bit strings, and that mean."""
    if isinstance(problem, Diagonal):
        mean = float(np.mean(problem.values))
        return Diagonal(problem.values - mean), mean
    (*coefficients, offset), structure = jax.tree.flatten(problem)  # the offset comes last
    return jax.tree.unflatten(structure, [*coefficients, np.float64(0)]), float(offset)


def _tabulated(route: Route) -> Route:
    """The route, with a long sum of terms done once, and not in every evaluation."""
    terms = route.problem.supports if isinstance(route.problem, Polynomial) else ()
    if isinstance(route, WholeState) and len(terms) > _MOST_SUMMED_TERMS:
        return WholeState(Diagonal(all_energies(route.problem)), route.mixer)
    return route


def _first_angles(
    start: Angles | tuple[ArrayLike, ArrayLike] | None, depth: int, slope: float
) -> np.ndarray:
    """The γ and then the β from which to search, in the units of H / slope."""
    if start is None:
        progress = (np.arange(depth) + 0.5) / depth
        return _RAMP_HEIGHT * np.concatenate([progress, 1 - progress])
    if isinstance(start, Angles):
        new, old = np.linspace(0, 1, depth), np.linspace(0, 1, len(start.gammas))
        start = np.interp(new, old, start.gammas), np.interp(new, old, start.betas)
    if not isinstance(start, Sized) or len(start) != 2:
        raise ValueError("`start` must be a pair `(gammas, betas)`, or the result of `optimize`.")
    gammas, betas = as_layers(*start)
    if len(gammas) != depth:
        raise ValueError(f"`start` has {len(gammas)} layer(s), and `depth` is {depth}.")
    return np.concatenate([gammas * slope, betas])


def _climb(
    route: Route, score: Partial | None, first: np.ndarray, optimizer: str, max_evaluations: int
) -> scipy.optimize.OptimizeResult:
    """SciPy's result, with the best `score` and the `history` of all scores."""
    history: list[float] = []

    def loss_of(value: ArrayLike) -> float:
        history.append(float(np.asarray(value)))
        if not np.isfinite(history[-1]):
            raise ValueError(f"`objective` gave {history[-1]} at evaluation {len(history)}.")
        # The tolerances are absolute, and the chance of the optimum may start at 2**-m.
        return -history[-1] / size()

    def size() -> float:
        return 1.0 if score is None else min(abs(history[0]), 1.0) or 1.0

    def loss(angles: np.ndarray) -> float:
        return loss_of(_score(angles, route, score))

    def loss_and_gradient(angles: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = _score_and_gradient(angles, route, score)
        return loss_of(value), -np.asarray(gradient, np.float64) / size()

    if optimizer == "lbfgs":
        options = {"maxfun": max_evaluations, "ftol": _TOLERANCE, "gtol": 1e-3}
        result = scipy.optimize.minimize(
            loss_and_gradient, first, jac=True, method="L-BFGS-B", options=options
        )
    else:
        options = {"maxfev": max_evaluations, "xatol": 1e-3, "fatol": 1e-4}
        result = scipy.optimize.minimize(loss, first, method="Nelder-Mead", options=options)
    result.update(score=-result.fun * size(), history=np.array(history))
    return result


def _evaluate(angles: Array, route: Route, score: Partial | None) -> Array:
    gammas, betas = angles.reshape(2, -1)
    if score is not None and isinstance(route, WholeState):
        return score(route.probabilities(gammas, betas))
    return route.energy(gammas, betas)


_score = program()(_evaluate)
_score_and_gradient = program()(jax.value_and_grad(_evaluate))
