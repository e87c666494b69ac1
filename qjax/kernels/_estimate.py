"""What a kernel will cost, before anything is compiled."""

import math
from dataclasses import dataclass

import numpy as np

from qjax._checks import check_count, check_type
from qjax._numerics import real_dtype
from qjax.simulator._internal import pair_cost

from ._circuit import CircuitKernel


@dataclass(frozen=True)
class Estimate:
    """The cost of a Gram matrix. An alignment's gradient takes about four times the operations.

    Attributes:
        route: the simulator's method: "register", "cones", "messages", a "sweep", or "chains".
        widest: where that method's largest tensor is, in words.
        n_rows: the rows that the estimate is for.
        bytes: about the most memory that is held at once.
        flops: about the number of floating-point operations.
    """

    route: str
    widest: str
    n_rows: int
    bytes: int
    flops: int

    def __repr__(self) -> str:
        return (
            f"Gram matrix of {self.n_rows:,} rows\n"
            f"  route:      {self.route} ({self.widest})\n"
            f"  memory:     {self.bytes / 1e6:,.1f} MB\n"
            f"  operations: {self.flops:.1e}"
        )


def estimate(kernel: CircuitKernel, n_rows: int = 1000) -> Estimate:
    """Plan a kernel, and say what it will cost. It compiles nothing.

    A circuit that no route fits raises a `ValueError`, which names the cut that is too wide.

    Args:
        kernel: a projected, Fisher or fidelity kernel.
        n_rows: the rows of classical data. The choice of route depends on them.

    Returns:
        The route, the memory and the operations.

    >>> qjax.estimate(qjax.ProjectedKernel(qjax.brickwork(100, 3)), n_rows=1000).route
    'cones'
    """
    check_type("kernel", kernel, CircuitKernel, "qjax.ProjectedKernel(circuit)")
    n_rows = check_count("n_rows", n_rows)
    route = kernel.route(n_rows)
    shape = kernel.embedded_shape(np.empty((0, kernel.n_features)))
    tile = route.rows_per_tile(n_rows) * route.cost.floats
    floats = tile + 2 * n_rows * math.prod(shape) + 2 * n_rows**2
    flops = n_rows * route.cost.flops + n_rows**2 * pair_cost(shape).flops
    return Estimate(route.name, route.widest, n_rows, floats * real_dtype().itemsize, int(flops))
