"""A run of steps as the operands of one scan."""

from itertools import pairwise
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import real_dtype, wrapped
from qjax.circuits import Params

from .._angle_table import NO_ANGLE, AngleTable
from .._gate_products import TWO_WIRE_AMPLITUDES, RunsOfGates
from .._indexing import take
from ._blocks import Block, DiagonalLayer, Permutation, Step, passes
from ._evolution import Operands, Schedule, evolved
from ._orders import Wires, tour

# A start or an end with nothing to train repays a scan of its own from this share of the steps.
_SHARE_WORTH_A_SCAN = 1 / 3


class Stage(RunsOfGates):
    _form = TWO_WIRE_AMPLITUDES

    def __init__(self, steps: list[Step], n_wires: int) -> None:
        if all(isinstance(step, Permutation) for step in steps):
            steps = [*steps, Block((0, 1), [])]  # a scan needs a step
        self._steps: list[Block | DiagonalLayer] = []
        self._cxs: list[list[Wires]] = [[]]  # before each of those, and after the last
        for step in steps:
            if isinstance(step, Permutation):
                self._cxs[-1] += step.cxs
            else:
                self._steps.append(step)
                self._cxs.append([])
        self._n_wires = n_wires
        self._runs = [own.local(own.ops) if isinstance(own, Block) else [] for own in self._steps]
        self._layers = [step for step in steps if isinstance(step, DiagonalLayer)]
        self.passes = passes(steps)

    def apply(self, shared: Any, params: Params, columns: Array, state: Array) -> Array:
        groups = [step.wires if isinstance(step, Block) else () for step in self._steps]
        schedule = Schedule(tour(groups, self._n_wires, self._cxs))
        operands = Operands(self._products.for_samples(shared, params, columns))
        if self._layers:
            masks, phases = self._diagonals(params, columns)
            is_diagonal = np.array([isinstance(step, DiagonalLayer) for step in self._steps])
            layer_of = np.maximum(np.cumsum(is_diagonal) - 1, 0)
            schedule = Schedule(schedule.shuffle, jnp.asarray(is_diagonal), masks[layer_of])
            operands = operands._replace(phases=take(phases, layer_of))
        return evolved(schedule, operands, state)

    def _diagonals(self, params: Params, columns: Array) -> tuple[np.ndarray, Array]:
        """For each layer and rotation: the bits of its wires, and half each sample's angle."""
        shape = len(self._layers), max(len(layer.ops) for layer in self._layers)
        masks, rates, angles = np.zeros(shape, np.int32), np.zeros(shape, real_dtype()), []
        for number, layer in enumerate(self._layers):
            for at, op in enumerate(layer.ops):
                bits = [1 << (self._n_wires - 1 - wire) for wire in op.wires if op.name != "I"]
                masks[number, at], rates[number, at] = sum(bits), op.weight / 2
            angles += [op.angle for op in layer.ops] + [None] * (shape[1] - len(layer.ops))
        values = AngleTable([angle or NO_ANGLE for angle in angles])(params, columns)
        return masks, wrapped(values.reshape(*shape, -1) * rates[..., None])


def as_stages(steps: list[Step], n_wires: int) -> list[Stage]:
    """A long start or end with nothing to train, such as a fixed feature map, stands apart.

    A gradient by the parameters then skips that start, and only passes through that end.
    """
    trained = [
        number
        for number, step in enumerate(steps)
        if any(
            op.angle.indices("parameter") + op.angle.indices("scale") for op in step.ops if op.angle
        )
    ]
    if not trained:
        return [Stage(steps, n_wires)]
    fewest = _SHARE_WORTH_A_SCAN * len(steps)
    first = trained[0] if trained[0] >= fewest else 0
    end = trained[-1] + 1 if len(steps) - 1 - trained[-1] >= fewest else len(steps)
    return [Stage(steps[a:b], n_wires) for a, b in pairwise((0, first, end, len(steps))) if a < b]
