"""The matrices of all fused blocks, computed together."""

from collections.abc import Sequence
from functools import cache

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import complex_dtype, einsum, matmul
from qjax.circuits import GATES, Circuit, Params
from qjax.circuits._internal import pauli_matrix

from .._angle_table import NO_ANGLE, AngleTable
from .._gate_products import on_two_wires
from .._indexing import take
from ._bases import Basis
from ._network import Mode, Move

Block = tuple[tuple[int, ...], tuple[Move, ...]]  # wires, moves


class BlockTable:
    """Every factor of every block is cos(φ) C + sin(φ) S; a fixed gate has φ = 0."""

    def __init__(self, circuit: Circuit, blocks: Sequence[Block]) -> None:
        slots = {NO_ANGLE: 0}
        kinds: dict[tuple, int] = {("", Mode.FORWARD, (), ""): 0}  # the identity, as padding
        rows = []
        for wires, moves in blocks:
            row = []
            for position, mode in moves:
                gate = circuit.gates[position]
                places = tuple(map(wires.index, gate.wires))
                if gate.angle is None or mode in (Mode.GENERATOR, Mode.NOISE):
                    parts = [("", 0, 0.0)]
                else:
                    slot = slots.setdefault(gate.angle, len(slots))
                    parts = [
                        (word, slot, mode.direction * c / 2)
                        for word, c in gate.kind.generator.items()
                    ]
                for word, slot, rate in parts:
                    kind = kinds.setdefault((gate.name, mode, places, word), len(kinds))
                    row.append((kind, slot, rate))
            rows.append(row)
        length = max(map(len, rows))
        table = np.array([row + [(0, 0, 0.0)] * (length - len(row)) for row in rows]).T
        self._kinds, self._slots, self._rates = table[0].astype(int), table[1].astype(int), table[2]
        self._matrices = np.array([_cos_sin_matrices(*kind) for kind in kinds])
        noisy = np.array(
            [[mode == Mode.NOISE and p in places for p in (0, 1)] for _, mode, places, _ in kinds]
        )
        self._noisy_wires = noisy[self._kinds]
        self._angles = AngleTable(list(slots))

    def __call__(self, params: Params, basis: Basis) -> Array:
        """One two-wire matrix a block. A one-wire block U comes as U ⊗ I."""
        angles = take(self._angles(params)[:, 0], self._slots.ravel()).reshape(self._slots.shape)
        phases = (angles * self._rates.astype(angles.dtype))[..., None, None]
        matrices = self._matrices.astype(complex_dtype())[self._kinds]
        factors = jnp.cos(phases) * matrices[:, :, 0] + jnp.sin(phases) * matrices[:, :, 1]
        if not self._noisy_wires.any():
            return basis.from_unitaries(_product(factors))
        channels = jnp.where(self._noisy_wires[..., None, None], params["channel"], jnp.eye(4))
        both = einsum("fgab,fgcd->fgacbd", channels[:, :, 0], channels[:, :, 1])
        gates = basis.from_unitaries(factors.reshape(-1, 4, 4)).reshape(*factors.shape[:2], 16, 16)
        return _product(matmul(both.reshape(gates.shape), gates))


def _product(factors: Array) -> Array:
    """Along the first axis, the first factor acting first."""
    while len(factors) > 1:
        even = len(factors) // 2 * 2
        later, earlier = factors[1:even:2, ..., None], factors[:even:2, ..., None, :, :]
        # For matrices this small, a fused loop beats a library's product.
        factors = jnp.concatenate([jnp.sum(later * earlier, axis=-2), factors[even:]])
    return factors[0]


@cache
def _cos_sin_matrices(name: str, mode: Mode, places: tuple[int, ...], word: str) -> np.ndarray:
    if not name or mode == Mode.NOISE:
        return np.array([np.eye(4), np.zeros((4, 4))])
    if word:
        return np.array([np.eye(4), on_two_wires(-1j * pauli_matrix(word), places)])
    matrix = on_two_wires(GATES[name].operator, places)
    return np.array([matrix.conj().T if mode == Mode.INVERSE else matrix, np.zeros((4, 4))])
