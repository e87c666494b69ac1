"""Estimate what each route would cost, and choose one. No other module knows which ran."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

import jax

from qjax._device import plan_cache
from qjax._numerics import next_power_of_two
from qjax.circuits import Circuit

from ._joined import Joined
from ._memory import fits, in_words
from ._route import Expectations, PairCost, Route, TooWideError
from ._words import Subsystems
from .bonds._chains import Chains
from .bonds._messages import Messages
from .bonds._network import network_of
from .bonds._overlaps import overlap_cost
from .bonds._rounds import Rounds
from .bonds._sweeps import sweep_each_cone, sweep_in_time, sweep_with_bonds
from .bonds._wire_order import narrowest_line
from .cones._fisher import fisher_plan
from .cones._plans import expectation_plan, gate_cones
from .cones._run import SECONDS_TO_COMPILE_A_BATCH
from .register._fisher import RegisterFisher
from .register._routes import RegisterExpectations, RegisterStates

# Below this, a call is quick enough that making it quicker is not worth a longer compile.
_NEGLIGIBLE_SECONDS = 1e-3
# Unrolled cones are not planned further than would compile in this many of the best first calls.
_PATIENCE = 4
# A regular circuit's cones, such as brickwork's, stay under this many batches at any width.
_FEW_BATCHES = 128
# Larger cones than this repeat too much work to be worth planning, unless nothing else fits.
_MOST_COUPLINGS_IN_A_CONE = 64
# The fidelity kernel's route fixes the form of an embedded row, so it cannot depend on the rows.
_TYPICAL_ROWS = 1000
_SECONDS_PER_FLOP_OF_A_PRODUCT = 2e-11
# A long run is planned as if a sixteenth of it were one call, so that even with `_PATIENCE` it
# compiles for less time than it would have run.
_CALLS_FOR_EACH_COUNTED = 16

# How many calls' rows a choice counts. JAX keys its compiled programs on this.
_counted_calls = jax.make_user_context(1)


def for_many_calls(n_calls: int) -> AbstractContextManager:
    """Within this, a route may compile for longer if that many calls would repay it."""
    return _counted_calls(next_power_of_two(n_calls // _CALLS_FOR_EACH_COUNTED))


def _counted_rows(n_rows: int) -> int:
    return next_power_of_two(n_rows) * _counted_calls.value


def _regret(route: Route, n_rows: int) -> float:
    """The first call's time, times a later one's: twice the wait must buy twice the speed."""
    warm = route.cost.warm_seconds(n_rows)
    return (route.cost.compile_seconds + warm) * (warm + _NEGLIGIBLE_SECONDS)


@plan_cache(maxsize=128)
def _attempt(build: Callable[..., Any], *arguments: Any) -> Any:
    """A route, or the reason why there is none."""
    try:
        return build(*arguments)
    except TooWideError as error:
        return str(error)


class _Contest:
    """The routes that fit the device, and the reasons why the others do not."""

    def __init__(self, n_rows: int) -> None:
        self._n_rows = n_rows
        self.routes: list[Any] = []
        self.reasons: list[str] = []

    def enter(self, build: Callable[..., Route], *arguments: Any) -> bool:
        found = _attempt(build, *arguments)
        if not isinstance(found, str) and not fits(found.cost.floats):
            found = f"{found.widest}, which takes {in_words(found.cost.floats)} for each row"
        (self.reasons if isinstance(found, str) else self.routes).append(found)
        return not isinstance(found, str)

    def best(self) -> Any:
        """Of the routes whose gradient fits, if any does."""
        return min(
            self.routes,
            key=lambda r: (not fits(r.cost.floats_for_gradient), _regret(r, self._n_rows)),
        )

    def most_batches(self) -> float:
        if not self.routes:
            return math.inf
        cost = self.best().cost
        seconds = _PATIENCE * (cost.compile_seconds + cost.warm_seconds(self._n_rows))
        return next_power_of_two(int(seconds / SECONDS_TO_COMPILE_A_BATCH))

    def winner(self, circuit: Circuit) -> Any:
        if self.routes:
            return self.best()
        cut = narrowest_line(network_of(circuit, False)).widest_cut()
        reasons = "; ".join(reason for reason in dict.fromkeys(self.reasons) if reason != cut)
        raise TooWideError(
            f"This circuit is too wide to simulate exactly. In the best order found, {cut}. "
            f"No route fits: {reasons}. Lower the depth, or couple fewer qubits across that cut."
        )


def expectation_route(
    circuit: Circuit, subsystems: Subsystems, n_rows: int, *, noisy: bool = False
) -> Expectations:
    """For every Pauli word on each subsystem. If `noisy`, it reads `params["channel"]`."""
    return _expectation_route(circuit, subsystems, _counted_rows(n_rows), noisy)


@plan_cache(maxsize=64)
def _expectation_route(
    circuit: Circuit, subsystems: Subsystems, n_rows: int, noisy: bool
) -> Expectations:
    contest, job = _Contest(n_rows), (circuit, subsystems, noisy)
    if not noisy:
        contest.enter(RegisterExpectations, circuit, subsystems)
        contest.enter(with_messages, circuit, subsystems, n_rows)
    contest.enter(sweep_in_time, *job)
    contest.enter(sweep_with_bonds, *job)

    network = network_of(circuit, noisy)
    wires = [[network.wire_of[qubit] for qubit in qubits] for qubits in subsystems]
    widest = max(wires, key=lambda own: sum(network.needs[wire].bit_count() for wire in own))
    if len(network.cone(widest)) <= _MOST_COUPLINGS_IN_A_CONE * (1 if contest.routes else 4):
        if not contest.enter(expectation_plan, *job, min(_FEW_BATCHES, contest.most_batches())):
            contest.enter(sweep_each_cone, *job)
            if contest.most_batches() > _FEW_BATCHES:
                contest.enter(expectation_plan, *job, contest.most_batches())
    elif not contest.routes and _has_narrow_cones(circuit, subsystems):
        contest.enter(expectation_plan, *job)
    return contest.winner(circuit)


def _has_narrow_cones(circuit: Circuit, subsystems: Subsystems) -> bool:
    """Whether each cone, however deep, fits as amplitudes."""
    network = network_of(circuit, False)
    return all(
        fits(8 << sum(network.needs[network.wire_of[qubit]].bit_count() for qubit in qubits))
        for qubits in subsystems
    )


def with_messages(circuit: Circuit, subsystems: Subsystems, n_rows: int) -> Expectations:
    """Messages for the subsystems whose cones hold no loop, and the best route for the others."""
    rounds, groups = _trees(circuit, subsystems)
    if 2 * len(groups) < len(subsystems):
        raise TooWideError("most light cones hold a loop, which rules out messages")
    trees = sorted(groups, key=lambda index: len(subsystems[index]))
    others = [index for index in range(len(subsystems)) if index not in groups]
    parts: list[tuple[Expectations, Sequence[int]]] = [
        (Messages(rounds, [groups[index] for index in trees]), trees)
    ]
    if others:
        rest = tuple(subsystems[index] for index in others)
        parts.append((_expectation_route(circuit, rest, n_rows, False), others))
    return Joined(parts, subsystems)


@lru_cache(maxsize=8)
def _trees(circuit: Circuit, subsystems: Subsystems) -> tuple[Rounds, dict[int, tuple[int, ...]]]:
    part, groups, _ = network_of(circuit, False).around(subsystems)
    rounds = Rounds(part)
    return rounds, {index: group for index, group in enumerate(groups) if rounds.is_tree(group)}


def given_states_route(circuit: Circuit, subsystems: Subsystems) -> Expectations:
    """As `expectation_route`, for rows that are amplitudes."""
    return _only(circuit, RegisterExpectations, subsystems, True)


def state_route(circuit: Circuit, given: bool = False) -> Route:
    """For the whole register's amplitudes, from |0...0> or from `given` ones."""
    return _only(circuit, RegisterStates, given)


def _only[R: Route](circuit: Circuit, build: Callable[..., R], *arguments: Any) -> R:
    contest = _Contest(1)
    if not contest.enter(build, circuit, *arguments):
        raise TooWideError(
            f"The state of {circuit.n_qubits} qubits is too large: {contest.reasons[0]}. "
            "Ask for reduced states or kernel values, or use fewer qubits."
        )
    return contest.best()


@plan_cache(maxsize=64)
def overlap_route(circuit: Circuit) -> RegisterStates | Chains:
    """For states whose overlaps are wanted: amplitudes, or `Chains`."""
    contest = _Contest(_TYPICAL_ROWS)
    contest.enter(RegisterStates, circuit, False)
    contest.enter(Chains, circuit)
    contest.winner(circuit)

    def seconds(route: RegisterStates | Chains) -> float:
        pairs = _TYPICAL_ROWS**2 / 2 * pair_cost(route.shape).seconds
        return route.cost.warm_seconds(_TYPICAL_ROWS) + pairs

    return min(contest.routes, key=seconds)


def pair_cost(shape: tuple[int, ...]) -> PairCost:
    """Of the inner product of two embedded rows of this shape."""
    if len(shape) > 1:
        return overlap_cost(shape)
    return PairCost(2 * shape[0], 2 * shape[0] * _SECONDS_PER_FLOP_OF_A_PRODUCT)


def fisher_route(circuit: Circuit, gates: tuple[int, ...], n_rows: int) -> Route:
    """For each gate, U†BU|0> on its cone's qubits, real parts first; B is its generator."""
    return _fisher_route(circuit, gates, _counted_rows(n_rows))


@plan_cache(maxsize=64)
def _fisher_route(circuit: Circuit, gates: tuple[int, ...], n_rows: int) -> Route:
    contest, cones = _Contest(n_rows), gate_cones(circuit, gates)
    if not fits(8 << (width := max(cone.width for cone in cones))):
        raise TooWideError(
            f"A term of this Fisher kernel is a vector on {width} qubits, which does not fit the "
            "device. Lower the depth, or use the projected kernel."
        )
    contest.enter(RegisterFisher, circuit, cones)
    contest.enter(fisher_plan, circuit, cones, contest.most_batches())
    return contest.winner(circuit)
