"""The projected kernel of a circuit whose gates are noisy."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax.numpy as jnp
from jax import Array

from qjax._checks import as_real, is_traced
from qjax._numerics import as_working
from qjax.circuits import Circuit, Cone, Params, light_cone
from qjax.simulator._internal import Route, Rows, expectation_route, subsystem_cones

from ._circuit import CircuitKernel
from ._projected import ProjectedKernel

NOISE_RATES = ("depolarizing", "damping")


@dataclass(frozen=True, eq=False, repr=False)
class NoisyProjectedKernel(ProjectedKernel):
    """After every gate, each of its wires is depolarised and then damped towards |0>.

    The rates are those of PennyLane's `DepolarizingChannel` and `AmplitudeDamping`. Put
    "depolarizing" or "damping" in `params` to override one, and to differentiate by it. Training
    holds both.

    Args:
        circuit: a circuit that reads classical data.
        subsystems: as in `ProjectedKernel`.
        depolarizing: the probability of an X, Y or Z error.
        damping: the probability that |1> decays.
        identity: as in `ProjectedKernel`.

    >>> flip = qjax.Circuit(1, [qjax.Gate("rx", 0, qjax.column(0))])
    >>> qjax.features(qjax.NoisyProjectedKernel(flip, damping=0.25), {}, [[np.pi]])[0, 3] * 2**0.5
    Array(-0.49999..., dtype=float32...)
    """

    depolarizing: float
    damping: float

    def __init__(
        self,
        circuit: Circuit,
        subsystems: Iterable[int | Iterable[int]] | None = None,
        *,
        depolarizing: float = 0.0,
        damping: float = 0.0,
        identity: bool = True,
    ) -> None:
        super().__init__(circuit, subsystems, identity=identity)
        for name, rate in zip(NOISE_RATES, (depolarizing, damping), strict=True):
            vars(self)[name] = float(_checked_rate(name, rate))

    @cached_property
    def cones(self) -> tuple[Cone, ...]:
        return subsystem_cones(self.circuit, self.subsystems, True)

    def cone(self, term: int) -> Cone:
        return light_cone(self.circuit, self.subsystems[term], noisy=True)

    def route(self, n_rows: int) -> Route:
        route = expectation_route(self.circuit, self.subsystems, n_rows, noisy=True)
        return route if self.identity else route.without_identity()

    def prepare(self, x: Any, name: str = "x") -> Rows:
        return CircuitKernel.prepare(self, x, name)

    def check_params(self, params: Params) -> Params:
        checked = self.circuit.check_params(params, also=NOISE_RATES)
        rates = {name: _checked_rate(name, params[name]) for name in NOISE_RATES if name in params}
        return {**checked, **{name: as_working(rate) for name, rate in rates.items()}}

    def feature_map(self, params: Params, x: Any) -> Array:
        depolarizing, damping = (params.get(name, getattr(self, name)) for name in NOISE_RATES)
        shrink = 1 - 4 * depolarizing / 3
        across, along = shrink * jnp.sqrt(1 - damping), shrink * (1 - damping)
        channel = jnp.diag(jnp.array([1, across, across, along])).at[3, 0].set(damping)
        words = self.route(len(x)).run({**params, "channel": as_working(channel)}, x)
        return words * self.normalisation.astype(words.dtype)


def _checked_rate(name: str, rate: Any) -> Any:
    value = as_real(name, rate)
    if value.ndim or not (is_traced(value) or 0 <= value <= 1):
        raise ValueError(f"`{name}` must be one probability, got {rate!r}.")
    return value
