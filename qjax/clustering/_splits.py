"""Cutting one coreset in two."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from jax import Array

from qjax import qaoa
from qjax._checks import check_choice, check_count
from qjax.qaoa import as_bits, bit_indices

from ._coresets import Coreset
from ._hamiltonians import (
    ORDERS,
    Order,
    best_partition,
    check_searchable,
    check_simulable,
    dinkelbach_hamiltonian,
    energies,
    hamiltonian,
)

_LEAST_RISE = 1e-12  # relative; less is rounding, as between two copies of one point


@dataclass(frozen=True)
class Solver:
    """How to cut a coreset: by "qaoa", or by the "exact" search that bounds it.

    `objective` is "dinkelbach" (the exact 2-means objective, through up to `max_rounds` Ising
    problems), a Taylor order 0, 1 or 2, or "exact" (that objective as one diagonal).
    """

    method: str = "qaoa"
    _: KW_ONLY
    objective: Order = "dinkelbach"
    depth: int = 4
    shots: int = 1024
    max_rounds: int = 8
    optimizer: str = "lbfgs"

    def __post_init__(self) -> None:
        check_choice("solver", self.method, ["qaoa", "exact"])
        check_choice("objective", self.objective, ["dinkelbach", *ORDERS])
        check_choice("optimizer", self.optimizer, qaoa.OPTIMIZERS)
        for name in ("depth", "shots", "max_rounds"):
            check_count(name, getattr(self, name))

    @property
    def max_sampler_calls(self) -> int:
        if self.method == "exact":
            return 0
        return self.max_rounds if self.objective == "dinkelbach" else 1

    def check_size(self, coreset_size: int) -> None:
        check_count("coreset_size", coreset_size, minimum=2)
        (check_simulable if self.method == "qaoa" else check_searchable)(coreset_size)


@dataclass(frozen=True, eq=False)
class Round:
    """One call of the sampler. The Hamiltonian is that of the standardised coreset."""

    hamiltonian: qaoa.Problem
    angles: qaoa.Angles
    shots: np.ndarray  # (shots, m) bits


@dataclass(frozen=True, eq=False)
class Split:
    coreset: Coreset
    bits: np.ndarray  # each point's side; the first is 0
    rounds: list[Round]  # none for the exact search
    probability: float | None  # of `bits` or its flip, in the last round's noiseless state

    @property
    def centers(self) -> np.ndarray:
        return self.coreset.centers(self.bits)

    @property
    def uniform_probability(self) -> float:
        """The chance that one uniformly random shot gives this partition."""
        return 2.0 ** (1 - len(self.coreset))


def dinkelbach(
    coreset: Coreset, propose: Callable[[qaoa.Ising], Any], *, max_rounds: int = 8
) -> tuple[np.ndarray, list[float]]:
    """Maximise the exact H through Ising problems; give the best bits and each round's threshold.

    `propose(problem)` returns one or more rows of bits that it finds high in energy.

    >>> coreset = qjax.clustering.Coreset([-5, 1, 21], [5, 4, 1])
    >>> bits, thresholds = qjax.clustering.dinkelbach(coreset, qjax.qaoa.brute_force)
    >>> bits.tolist(), [round(t) for t in thresholds]
    ([0, 0, 1], [0, 2500, 4900])
    """
    best, threshold, thresholds = None, 0.0, []
    for _ in range(check_count("max_rounds", max_rounds)):
        thresholds.append(threshold)
        bits, energy = _best_of(coreset, propose(dinkelbach_hamiltonian(coreset, threshold)))
        if energy > threshold * (1 + _LEAST_RISE):
            best, threshold = bits, energy
        elif best is not None:
            break
    if best is None:
        raise _no_cut_error()
    return best, thresholds


def split_coreset(
    coreset: Coreset,
    solver: Solver | None = None,
    *,
    key: Array | None = None,
    sampler: qaoa.Sampler | None = None,
) -> Split:
    """Cut `coreset` in two. QAOA keeps the shot with the best exact H.

    Shots come from `sampler`, or else from the simulator, which needs a `key`. Angles are
    always tuned on the simulator.
    """
    solver = solver or Solver()
    solver.check_size(len(coreset))
    if (coreset.points == coreset.points[0]).all():
        raise ValueError("A partition needs at least 2 distinct points, but all are the same.")
    unit = coreset.standardized()
    if solver.method == "exact":
        order = "exact" if solver.objective == "dinkelbach" else solver.objective
        return Split(coreset, best_partition(unit, order), [], None)
    if sampler is None:
        if key is None:
            raise ValueError("QAOA needs a `key` for simulated shots, or a `sampler`.")
        sampler = qaoa.simulated_sampler(key)
    rounds = []

    def run_qaoa(problem: qaoa.Problem) -> np.ndarray:
        angles = qaoa.optimize(problem, solver.depth, optimizer=solver.optimizer)
        shots = np.asarray(sampler(problem, angles.gammas, angles.betas, solver.shots))
        if shots.shape != (expected := (solver.shots, len(unit))):
            raise ValueError(f"`sampler` must return shape {expected}, got {shots.shape}.")
        rounds.append(Round(problem, angles, as_bits(shots, len(unit), "sampler(...)")))
        return rounds[-1].shots

    if solver.objective == "dinkelbach":
        bits, _ = dinkelbach(unit, run_qaoa, max_rounds=solver.max_rounds)
    else:
        bits, energy = _best_of(unit, run_qaoa(hamiltonian(unit, solver.objective)))
        if energy <= 0:
            raise _no_cut_error()
    last = rounds[-1]
    outcomes = qaoa.probabilities(last.hamiltonian, last.angles.gammas, last.angles.betas)
    return Split(coreset, bits, rounds, 2 * float(np.asarray(outcomes)[bit_indices(bits)]))


def _best_of(coreset: Coreset, candidates: Any) -> tuple[np.ndarray, float]:
    candidates = np.atleast_2d(as_bits(candidates, len(coreset)))
    exact = energies(coreset, candidates)
    bits = candidates[exact.argmax()]
    return bits ^ bits[0], float(exact.max())


def _no_cut_error() -> RuntimeError:
    return RuntimeError("No shot cut the coreset into two different sides. Take more shots.")
