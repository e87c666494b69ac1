"""Several routes as one, each serving some of the subsystems."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import add
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax.circuits import Params

from ._indexing import take
from ._route import Cost, Expectations
from ._words import Subsystems


class Joined(Expectations):
    def __init__(
        self, parts: Sequence[tuple[Expectations, Sequence[int]]], subsystems: Subsystems
    ) -> None:
        """Each part is a route, and the numbers of its subsystems."""
        self._routes = [route for route, _ in parts]
        self._served = [number for _, numbers in parts for number in numbers]
        self._sizes = np.array([4 ** len(subsystems[number]) for number in self._served])
        self.name = " and ".join(dict.fromkeys(route.name for route in self._routes))
        self.widest = max(self._routes, key=lambda route: route.cost.floats).widest

    @cached_property
    def cost(self) -> Cost:
        return reduce(add, (route.cost for route in self._routes))

    def shared(self, params: Params) -> Any:
        return [route.shared(params) for route in self._routes]

    def run_tile(self, shared: Any, params: Params, columns: Array) -> Array:
        routes = [route if self.identity else route.without_identity() for route in self._routes]
        parts = [r.run_tile(own, params, columns) for r, own in zip(routes, shared, strict=True)]
        owners = np.repeat(self._served, self._sizes - (not self.identity))
        return take(jnp.concatenate(parts), np.argsort(owners, kind="stable"))
