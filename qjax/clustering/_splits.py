"""Cutting one coreset in two."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from qjax import qaoa
from qjax._checks import check_choice, check_count
from qjax._numerics import host_generator
from qjax.qaoa._internal import OPTIMIZERS, SHARED_QUBITS, as_bits, bit_indices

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
    """How to cut a coreset.

    Args:
        method: "qaoa", or the "exact" search that bounds it.
        objective: "dinkelbach" (the exact 2-means objective, through several Ising problems), a
            Taylor order 0, 1 or 2, or "exact" (that objective as one diagonal).
        depth: QAOA layers.
        shots: shots in each round.
        max_rounds: the most Dinkelbach rounds.
        optimizer: "lbfgs" or "nelder-mead", for the angles.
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
        check_choice("optimizer", self.optimizer, OPTIMIZERS)
        for name in ("depth", "shots", "max_rounds"):
            check_count(name, getattr(self, name))

    @property
    def max_sampler_calls(self) -> int:
        """The most rounds of shots in one cut."""
        if self.method == "exact":
            return 0
        return self.max_rounds if self.objective == "dinkelbach" else 1

    def check_size(self, coreset_size: int) -> None:
        """Refuse a coreset that is too large for this method on this device."""
        check_count("coreset_size", coreset_size, minimum=2)
        (check_simulable if self.method == "qaoa" else check_searchable)(coreset_size)


@dataclass(frozen=True, eq=False)
class Round:
    """One call of the sampler.

    Attributes:
        hamiltonian: the problem, built on the standardised coreset.
        angles: its angles, tuned on the simulator.
        shots: (shots, m) bits.
    """

    hamiltonian: qaoa.Problem
    angles: qaoa.Angles
    shots: np.ndarray


@dataclass(frozen=True, eq=False)
class Split:
    """A coreset, cut in two.

    Attributes:
        coreset: m weighted points.
        bits: (m,) each point's side; the first is 0.
        rounds: the calls of the sampler; none for the exact search.
        probability: of `bits` or its flip, in the last round's noiseless state.
    """

    coreset: Coreset
    bits: np.ndarray
    rounds: list[Round]
    probability: float | None

    @property
    def centers(self) -> np.ndarray:
        """The (2, d) weighted means of the sides."""
        return self.coreset.centers(self.bits)

    @property
    def hit_rate(self) -> float | None:
        """The share of the last round's shots that gave this partition."""
        if not self.rounds:
            return None
        shots = self.rounds[-1].shots
        return float(np.mean((shots ^ shots[:, :1] == self.bits).all(axis=1)))

    @property
    def uniform_probability(self) -> float:
        """The chance that one uniformly random shot gives this partition."""
        return 2.0 ** (1 - len(self.coreset))


def dinkelbach(
    coreset: Coreset, propose: Callable[[qaoa.Ising], ArrayLike], *, max_rounds: int = 8
) -> tuple[np.ndarray, list[float]]:
    """Maximise the exact H through Ising problems.

    Args:
        coreset: m weighted points.
        propose: takes a problem, and returns one or more rows of m bits of high energy.
        max_rounds: the most calls of `propose`.

    Returns:
        The best (m,) bits, and each round's threshold.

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

    Args:
        coreset: m weighted points.
        solver: by default QAOA of depth 4, with Dinkelbach's iteration.
        key: a JAX random key, for simulated shots.
        sampler: another source of shots. Angles are always tuned on the simulator.

    Returns:
        The cut, with the rounds that found it.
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
        sampler = simulated_shots(host_generator(key))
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
    outcomes = _outcomes(last.hamiltonian, last.angles.gammas, last.angles.betas)
    return Split(coreset, bits, rounds, 2 * float(outcomes[bit_indices(bits)]))


def simulated_shots(random: np.random.Generator) -> qaoa.Sampler:
    """A sampler that draws on the host, so that a new size of coreset compiles nothing."""

    def sampler(
        problem: qaoa.Problem, gammas: np.ndarray, betas: np.ndarray, shots: int
    ) -> np.ndarray:
        outcomes = _outcomes(problem, gammas, betas)
        drawn = random.choice(len(outcomes), shots, p=outcomes / outcomes.sum())
        return np.stack(np.unravel_index(drawn, (2,) * problem.n_qubits), axis=1)

    return sampler


def _outcomes(problem: qaoa.Problem, gammas: np.ndarray, betas: np.ndarray) -> np.ndarray:
    """Each bit string's probability. Small problems get idle qubits, and so share a program."""
    wide = problem.widened(SHARED_QUBITS) if isinstance(problem, qaoa.Ising) else problem
    outcomes = np.asarray(qaoa.probabilities(wide, gammas, betas), np.float64)
    return outcomes.reshape(1 << problem.n_qubits, -1).sum(axis=1)


def _best_of(coreset: Coreset, candidates: ArrayLike) -> tuple[np.ndarray, float]:
    candidates = np.atleast_2d(as_bits(candidates, len(coreset)))
    exact = energies(coreset, candidates)
    bits = candidates[exact.argmax()]
    return bits ^ bits[0], float(exact.max())


def _no_cut_error() -> RuntimeError:
    return RuntimeError("No shot cut the coreset into two different sides. Take more shots.")
