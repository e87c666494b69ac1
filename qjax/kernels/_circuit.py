"""What the kernels of a circuit share."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

from jax import Array

from qjax._checks import check_type
from qjax.circuits import Circuit, Cone, Params
from qjax.circuits._internal import SubCircuit
from qjax.simulator._internal import (
    Cost,
    Route,
    Rows,
    as_table,
    check_angles,
    check_fits,
    count_rows,
)

from ._base import Kernel


@dataclass(frozen=True, eq=False, repr=False)
class CircuitKernel(Kernel[Params]):
    """A kernel whose terms are light cones of one circuit."""

    circuit: Circuit
    rounding_scale = 1.0

    def __post_init__(self) -> None:
        check_type("circuit", self.circuit, Circuit, "qjax.brickwork(4, 2)")

    @property
    @abstractmethod
    def cones(self) -> tuple[Cone, ...]: ...

    @abstractmethod
    def route(self, n_rows: int) -> Route:
        """How the simulator embeds that many rows of classical data."""

    @abstractmethod
    def within(self, part: SubCircuit) -> Self:
        """The same terms on a sub-circuit that holds all their cones."""

    def without_entanglers(self) -> Self:
        return replace(self, circuit=self.circuit.without_entanglers())

    @property
    def n_features(self) -> int:
        return self.circuit.n_features

    def init(self, key: Array, **options: float) -> Params:
        """As `Circuit.init`, with its `spread` and `scale`."""
        return self.circuit.init(key, **options)

    def cone(self, term: int) -> Cone:
        """One of `cones`. A long ladder's take seconds to find all together."""
        return self.cones[term]

    def check_params(self, params: Params) -> Params:
        return self.circuit.check_params(params)

    def prepare(self, x: Any, name: str = "x") -> Rows:
        table = as_table(x, self.n_features, name)
        cost, floats = self.cost(table), math.prod(self.embedded_shape(table))
        what = f"Simulating {len(table)} rows, where {self.route(len(table)).widest},"
        check_fits(cost.floats + 2 * len(table) * floats, what, "Use fewer rows.")
        return table

    def check_data(self, params: Params, x: Any, name: str = "x") -> None:
        check_angles(self.circuit, params, x, name)

    def cost(self, rows: Rows) -> Cost:
        return self.route(count_rows(rows)).cost

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.circuit}, {self.n_terms} term{'s' * (self.n_terms != 1)})"
        )
