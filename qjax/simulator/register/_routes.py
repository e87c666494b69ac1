"""The whole register's state, and expectations read from it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import jax.numpy as jnp
from jax import Array

from qjax._numerics import real_dtype
from qjax.circuits import Circuit, Params, light_cone

from .._density import products_to_paulis
from .._elementary import elementary, with_zz_rotations
from .._indexing import take
from .._route import Cost, Expectations, Route, TooWideError
from .._words import Subsystems, word_rows
from ._blocks import as_steps
from ._orders import tour
from ._readings import row_products
from ._stages import as_stages

WIDEST_REGISTER = 30  # a row's number, with its bit for the imaginary part, is an int32
_MOST_FLOATS_KEPT = 1 << 26


def check_width(n_wires: int) -> None:
    if n_wires > WIDEST_REGISTER:
        raise TooWideError(f"the register would hold {n_wires} qubits")


def zero_state(n_wires: int, n_samples: int) -> Array:
    return jnp.broadcast_to(jnp.eye(2 << n_wires, 1, dtype=real_dtype()), (2 << n_wires, n_samples))


class RegisterStates(Route):
    """Amplitudes, real parts first. If `given`, the rows are such states to start from."""

    name = "register"

    def __init__(
        self,
        circuit: Circuit,
        given: bool = False,
        qubits: Sequence[int] | None = None,
        gates: Sequence[int] | None = None,
    ) -> None:
        """`qubits` and `gates` pick a part of the circuit to run, by default all of it."""
        self._qubits = {old: new for new, old in enumerate(qubits or range(circuit.n_qubits))}
        check_width(len(self._qubits))
        # A block needs two wires, so a lone qubit gets an idle one.
        self._n_wires = max(len(self._qubits), 2)
        self._given, self.widest = given, f"the register holds {len(self._qubits)} qubits"
        ops = elementary(circuit, range(len(circuit.gates)) if gates is None else gates)
        ops = [op._replace(wires=tuple(map(self._qubits.__getitem__, op.wires))) for op in ops]
        steps = as_steps(with_zz_rotations(ops), self._n_wires)
        self._stages = as_stages(steps, self._n_wires)

    @property
    def shape(self) -> tuple[int, ...]:
        return (2 << len(self._qubits),)

    @cached_property
    def cost(self) -> Cost:
        state, passes = 2 << self._n_wires, sum(stage.passes for stage in self._stages)
        products = sum(stage.floats_for_products for stage in self._stages)
        return Cost(
            flops=16 * (state * passes + products),
            floats=4 * state + products,
            floats_for_gradient=8 * state + 2 * products,
            seconds=2.5e-9 * state * passes + 3e-9 * products,
            compile_seconds=2.1,
            seconds_per_call=1e-5 * passes,
        )

    def recomputes(self, n_rows: int) -> bool:
        """The adjoint method keeps little, so up to a limit every tile's share is kept."""
        return n_rows * self.cost.floats_for_gradient > _MOST_FLOATS_KEPT

    def shared(self, params: Params) -> Any:
        return [stage.shared(params) for stage in self._stages]

    def run_tile(self, shared: Any, params: Params, columns: Array) -> Array:
        state = self._evolved(shared, params, columns)
        return state[::2] if len(self._qubits) == 1 else state

    def _evolved(self, shared: Any, params: Params, columns: Array) -> Array:
        state = columns if self._given else zero_state(self._n_wires, columns.shape[1])
        if self._given and len(self._qubits) == 1:
            state = jnp.stack([state, jnp.zeros_like(state)], 1).reshape(8, -1)
        for stage, own in zip(self._stages, shared, strict=True):
            state = stage.apply(own, params, columns, state)
        return state


class RegisterExpectations(RegisterStates, Expectations):
    """Every Pauli word on each subsystem. Only the subsystems' joint light cone is run."""

    def __init__(self, circuit: Circuit, subsystems: Subsystems, given: bool = False) -> None:
        cone = light_cone(circuit, dict.fromkeys(wire for wires in subsystems for wire in wires))
        super().__init__(circuit, given, None if given else cone.qubits, cone.gates)
        # Each reading passes over the whole state, so single qubits are read two at a time.
        self._width = max(2, *map(len, subsystems))
        readings: list[list[int]] = [[]]
        places = []
        for wires in subsystems:
            own = [self._qubits[wire] for wire in wires]
            if len({*readings[-1], *own}) > self._width:
                readings.append([])
            readings[-1] += [wire for wire in own if wire not in readings[-1]]
            places.append((len(readings) - 1, tuple(map(readings[-1].index, own))))
        self._readings, self._places = readings, places

    @cached_property
    def cost(self) -> Cost:
        state, count = 2 << self._n_wires, len(self._readings)
        sums, results = state * count << self._width, 16 * count * 4**self._width
        reading = Cost(4 * sums, results, 2 * results, 5e-10 * sums, 0.4)
        return super().cost + reading

    def run_tile(self, shared: Any, params: Params, columns: Array) -> Array:
        state = self._evolved(shared, params, columns)
        filled = [dict.fromkeys([*wires, *range(self._n_wires)]) for wires in self._readings]
        groups = [tuple(wires)[: self._width] for wires in filled]
        products = row_products(2 << self._width, tour(groups, self._n_wires), state)
        words = products_to_paulis(jnp.moveaxis(products, -1, 1)).swapaxes(1, 2)
        rows = word_rows(self._places, self._width, self.identity)
        return take(words.reshape(-1, words.shape[-1]), rows)
