"""A static plan, and how it runs."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import cos_sin
from qjax.circuits import Params

from ._angle_table import AngleTable
from ._bases import Basis
from ._block_table import BlockTable
from ._indexing import take, take_each
from ._memory import check_fits
from ._operations import Apply, Given, Operation, Rotate
from ._tiles import map_tiles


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


@dataclass(frozen=True, eq=False)
class Plan:
    basis: Basis
    batches: tuple[Batch, ...]
    blocks: BlockTable | None
    angles: AngleTable | None
    outputs: tuple[tuple[int, int], ...]  # batch, copy
    width: int  # of the widest cone

    @property
    def floats_per_sample(self) -> int:
        """What a gradient keeps."""
        return sum(batch.entries * batch.copies for batch in self.batches)

    @property
    def output_sizes(self) -> tuple[int, ...]:
        return tuple(self.batches[batch].entries for batch, _ in self.outputs)

    def check_memory(self, n_samples: int, *, gradient: bool = False) -> None:
        largest = max(batch.entries * batch.copies for batch in self.batches)
        working = 4 * largest + (self.floats_per_sample if gradient else 0)
        check_fits(
            working + 2 * n_samples * sum(self.output_sizes),
            f"Simulating {n_samples} row(s) through a cone of {self.width} qubits",
            "Lower the depth, the number of qubits or the number of rows.",
        )

    def run(self, params: Params, rows: Array, skip: int = 0) -> Array:
        """For each row of data or given state, all outputs end to end, less `skip` entries each."""
        self.check_memory(len(rows))
        matrices = self._matrices(params)

        def run_tile(tile: Array) -> Array:
            tensors = self._tensors(params, matrices, tile.T)
            return self._joined(tensors, len(tile), skip).T

        return map_tiles(run_tile, rows, self.floats_per_sample)

    def run_without_data(self, params: Params) -> list[Array]:
        """Every batch's tensor, for a plan that reads no samples."""
        return self._tensors(params, self._matrices(params), None)

    def _matrices(self, params: Params) -> dict[Batch, Array]:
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
        by_turn = zip(*(take_each(part, rows) for part in cos_sin(angles)), strict=True)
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
            operand: Any = data if isinstance(batch.operation, Given) else operands.get(batch)
            inputs = [take(tensors[source], copies) for source, copies in batch.inputs]
            tensors.append(_run(batch.operation, self.basis, operand, *inputs))
        return tensors

    def _joined(self, tensors: list[Array], n_samples: int, skip: int) -> Array:
        parts, starts, total = [], {}, 0
        for index in dict.fromkeys(batch for batch, _ in self.outputs):
            flat = tensors[index][:, skip:].reshape(-1, tensors[index].shape[-1])
            parts.append(jnp.broadcast_to(flat, (len(flat), n_samples)))
            starts[index], total = total, total + len(flat)
        sizes = [size - skip for size in self.output_sizes]
        run = math.gcd(*sizes)  # entries that move together
        order = [
            (starts[batch] + copy * size) // run + np.arange(size // run)
            for (batch, copy), size in zip(self.outputs, sizes, strict=True)
        ]
        runs = jnp.concatenate(parts).reshape(-1, run, n_samples)
        return take(runs, np.concatenate(order)).reshape(-1, n_samples)


@partial(jax.jit, static_argnums=(0, 1))
def _run(operation: Operation, basis: Basis, operand: Any, *inputs: Array) -> Array:
    """Jitted, so that an operation that comes again is traced and differentiated once."""
    return operation(basis, operand, *inputs)
