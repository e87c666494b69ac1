"""Stage 4: a static plan, and how it runs."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import cos_sin, wrapped
from qjax.circuits import Params

from .._angle_table import AngleTable
from .._indexing import take, take_each
from .._route import Cost, Expectations
from ._bases import Basis
from ._block_table import BlockTable
from ._operations import Apply, Operation, Rotate


@dataclass(frozen=True, eq=False)
class Batch:
    """All the copies of one operation whose inputs come from the same batches."""

    operation: Operation
    inputs: tuple[tuple[int, np.ndarray], ...]  # a batch, and its copy for each of these
    operands: np.ndarray  # each copy's rows of the block table or of the angle table
    entries: int

    @property
    def copies(self) -> int:
        return len(self.operands)


class Output(NamedTuple):
    batch: int
    copy: int
    entries: np.ndarray | None = None  # the order to give them in, if not their own


SECONDS_TO_COMPILE_A_BATCH = 0.1


@dataclass(eq=False)
class Plan(Expectations):
    """Its outputs come end to end. Only Pauli expectations have an identity to leave out."""

    basis: Basis
    batches: tuple[Batch, ...]
    blocks: BlockTable | None
    angles: AngleTable | None
    outputs: tuple[Output, ...]
    width: int  # of the widest cone

    def __post_init__(self) -> None:
        self.name, self.widest = "cones", f"a light cone holds {self.width} qubits"

    @cached_property
    def cost(self) -> Cost:
        sizes = [batch.entries * batch.copies for batch in self.batches]
        return Cost(
            flops=2 * self.basis.size(2) * sum(sizes),
            floats=4 * max(sizes),
            floats_for_gradient=sum(sizes),
            seconds=3e-9 * sum(sizes),
            compile_seconds=0.8 + SECONDS_TO_COMPILE_A_BATCH * len(self.batches),
            seconds_per_call=1e-5 * len(self.batches),
        )

    @property
    def output_sizes(self) -> tuple[int, ...]:
        return tuple(self.batches[output.batch].entries for output in self.outputs)

    def run_tile(self, shared: Any, params: Params, columns: Array) -> Array:
        tensors = self._tensors(params, shared, columns)
        return self._joined(tensors, columns.shape[1], int(not self.identity))

    def run_without_data(self, params: Params) -> list[Array]:
        """Every batch's tensor, for a plan that reads no samples."""
        return self._tensors(params, self.shared(params), None)

    def shared(self, params: Params) -> dict[Batch, Array]:
        if self.blocks is None:
            return {}
        batches = self._batches_of(Apply)
        parts = take_each(self.blocks(params, self.basis), [b.operands[:, 0] for b in batches])
        return {
            batch: batch.operation.cut(self.basis, part)
            for batch, part in zip(batches, parts, strict=True)
        }

    def _turns(self, params: Params, data: Any) -> dict[Batch, tuple]:
        """The angles of each rotation, and their cosines and sines."""
        if self.angles is None:
            return {}
        batches, angles = self._batches_of(Rotate), self.angles(params, data)
        by_batch = take_each(angles, [batch.operands for batch in batches])
        rows = [rows for batch in batches for rows in batch.operands.T]
        by_turn = zip(*(take_each(part, rows) for part in cos_sin(wrapped(angles))), strict=True)
        return {
            batch: (own, [next(by_turn) for _ in batch.operands.T])
            for batch, own in zip(batches, by_batch, strict=True)
        }

    def _batches_of(self, kind: type) -> list[Any]:
        return [batch for batch in self.batches if isinstance(batch.operation, kind)]

    def _tensors(self, params: Params, matrices: dict[Batch, Array], data: Any) -> list[Array]:
        operands = matrices | self._turns(params, data)
        tensors: list[Array] = []
        for batch in self.batches:
            inputs = [take(tensors[source], copies) for source, copies in batch.inputs]
            tensors.append(_run(batch.operation, self.basis, operands.get(batch), *inputs))
        return tensors

    def _joined(self, tensors: list[Array], n_samples: int, skip: int) -> Array:
        parts, starts, total = [], {}, 0
        for index in dict.fromkeys(output.batch for output in self.outputs):
            flat = tensors[index][:, skip:].reshape(-1, tensors[index].shape[-1])
            parts.append(jnp.broadcast_to(flat, (len(flat), n_samples)))
            starts[index], total = total, total + len(flat)
        sizes = [size - skip for size in self.output_sizes]
        in_order = all(output.entries is None for output in self.outputs)
        run = math.gcd(*sizes) if in_order else 1  # entries that move together
        order = [
            (starts[batch] + copy * size) // run
            + (np.arange(size // run) if entries is None else entries)
            for (batch, copy, entries), size in zip(self.outputs, sizes, strict=True)
        ]
        runs = jnp.concatenate(parts).reshape(-1, run, n_samples)
        return take(runs, np.concatenate(order)).reshape(-1, n_samples)


@partial(jax.jit, static_argnums=(0, 1))
def _run(operation: Operation, basis: Basis, operand: Any, *inputs: Array) -> Array:
    """Jitted, so that an operation that comes again is traced and differentiated once."""
    return operation(basis, operand, *inputs)
