"""What every route offers, and what it costs."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from jax import Array

from qjax.circuits import Params

from ._memory import rows_per_tile
from ._tiles import map_tiles


@dataclass(frozen=True)
class Cost:
    """Of one row, unless stated. Times are rough, and are those of two CPU cores."""

    flops: float  # of the values; a gradient takes about three times as many again
    floats: int  # held at once for the values
    floats_for_gradient: int
    seconds: float  # of the values and a gradient
    compile_seconds: float  # once, for any number of rows
    seconds_per_call: float = 0.0  # the loops' own overhead, for any number of rows

    @staticmethod
    def of_floats(count: int) -> Cost:
        """A guess for work that is known only by how many numbers it makes."""
        return Cost(count, count, count, 5e-9 * count, 1.0)

    def __add__(self, other: Cost) -> Cost:
        return Cost(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def warm_seconds(self, n_rows: int) -> float:
        return self.seconds_per_call + n_rows * self.seconds


class PairCost(NamedTuple):
    """Of comparing two embedded rows."""

    flops: float
    seconds: float


class Route(ABC):
    """One exact way from parameters and rows to some numbers for each row."""

    name: str
    widest: str  # where its largest tensor is, in words

    @property
    @abstractmethod
    def cost(self) -> Cost: ...

    @abstractmethod
    def shared(self, params: Params) -> Any:
        """The work that is the same for every row."""

    @abstractmethod
    def run_tile(self, shared: Any, params: Params, columns: Array) -> Array:
        """(outputs, samples) from a tile of rows, which comes as (features, samples)."""

    def run(self, params: Params, rows: Array) -> Array:
        """(rows, outputs)."""
        shared = self.shared(params)
        return map_tiles(
            lambda tile: self.run_tile(shared, params, tile.T).T,
            rows,
            self.rows_per_tile(len(rows)),
            self.recomputes(len(rows)),
        )

    def rows_per_tile(self, n_rows: int) -> int:
        return rows_per_tile(n_rows, self.floats_in_cache, self.cost.floats_for_gradient)

    def recomputes(self, n_rows: int) -> bool:
        """Whether a gradient runs each tile again, so that it need keep only one."""
        return True

    @property
    def floats_in_cache(self) -> int:
        """For each row, how many numbers should stay in the cache. It sets the size of a tile."""
        return self.cost.floats_for_gradient


class Expectations(Route):
    """A route to every Pauli word on each of some subsystems, end to end."""

    identity = True  # whether each subsystem's first word, which is always 1, is given

    def without_identity(self) -> Self:
        route = copy.copy(self)
        route.identity = False
        return route


class TooWideError(ValueError):
    """A route does not suit this circuit. The message says which part is too wide for it."""
