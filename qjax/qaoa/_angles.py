"""Choosing QAOA angles."""

from dataclasses import dataclass, replace

import jax
import numpy as np
import scipy.optimize
from jax import Array

from qjax._checks import check_choice, check_count

from ._problems import Diagonal, Problem, check_problem
from ._states import check_energy_fits, energy

OPTIMIZERS = ("lbfgs", "nelder-mead")
_RAMP_HEIGHT = 0.4
_TOLERANCE = 1e-5  # relative, and above the rounding of a float32 energy


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Angles:
    """Angles for H as given, and how the search for them went."""

    gammas: np.ndarray
    betas: np.ndarray
    energy: float
    history: np.ndarray  # ⟨H⟩ at each evaluation
    converged: bool


def energy_scale(problem: Problem) -> float:
    """√(Var H / m) over all bit strings, or 1 for a constant H. Good γ are below 1 / scale."""
    check_problem(problem)
    if isinstance(problem, Diagonal):
        variance = float(np.var(np.asarray(problem.values), dtype=np.float64))
    else:
        strengths = jax.tree.leaves((problem.couplings, problem.fields))
        variance = sum(np.sum(np.square(part, dtype=np.float64)) for part in strengths)
    return float(np.sqrt(variance / problem.n_qubits)) or 1.0


def optimize(
    problem: Problem,
    depth: int,
    *,
    maximize: bool = True,
    optimizer: str = "lbfgs",
    max_evaluations: int = 1000,
) -> Angles:
    """Tune `depth` layers from an annealing ramp, by "lbfgs" or by "nelder-mead".

    >>> angles = qjax.qaoa.optimize(qjax.qaoa.Ising([[0, 5], [0, 0]]), depth=1)
    >>> round(angles.energy, 2)
    5.0
    """
    depth = check_count("depth", depth)
    max_evaluations = check_count("max_evaluations", max_evaluations)
    check_choice("optimizer", optimizer, OPTIMIZERS)
    check_energy_fits(problem, depth)
    slope = energy_scale(problem) * (1 if maximize else -1)
    unit, mean = _standardize(problem, slope)
    history = []

    def loss(angles: np.ndarray) -> float:
        history.append(float(energy(unit, angles[:depth], angles[depth:])))
        return -history[-1]

    def loss_and_gradient(angles: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = jax.device_get(_energy_and_gradient(unit, angles))
        history.append(float(value))
        return -history[-1], -gradient.astype(np.float64)

    progress = (np.arange(depth) + 0.5) / depth
    ramp = _RAMP_HEIGHT * np.concatenate([progress, 1 - progress])
    if optimizer == "lbfgs":
        options = {"maxfun": max_evaluations, "ftol": _TOLERANCE, "gtol": 1e-3}
        result = scipy.optimize.minimize(
            loss_and_gradient, ramp, jac=True, method="L-BFGS-B", options=options
        )
    else:
        options = {"maxfev": max_evaluations, "xatol": 1e-3, "fatol": 1e-4}
        result = scipy.optimize.minimize(loss, ramp, method="Nelder-Mead", options=options)
    return Angles(
        gammas=result.x[:depth] / slope,
        betas=result.x[depth:],
        energy=float(mean - slope * result.fun),
        history=mean + slope * np.array(history),
        converged=bool(result.success),
    )


def _standardize(problem: Problem, slope: float) -> tuple[Problem, float]:
    """(H - mean) / slope on the device, and that mean."""
    if isinstance(problem, Diagonal):
        mean = float(np.mean(np.asarray(problem.values), dtype=np.float64))
        problem = Diagonal(problem.values - mean)
    else:
        mean, problem = float(problem.offset), replace(problem, offset=0.0)
    return jax.device_put(jax.tree.map(lambda leaf: leaf / slope, problem)), mean


@jax.jit
def _energy_and_gradient(problem: Problem, angles: Array) -> tuple[Array, Array]:
    return jax.value_and_grad(lambda both: energy(problem, *both.reshape(2, -1)))(angles)
