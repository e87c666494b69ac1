"""State vectors and density matrices."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._checks import check_finite, is_traced
from qjax._numerics import complex_dtype, einsum
from qjax._programs import program

from .._density import density_to_paulis

TOLERANCE = 1e-3  # on a state's norm, trace, Hermiticity and positivity


class Dense(NamedTuple):
    array: Any  # (N, 2**n) or (N, 2**n, 2**n)

    @property
    def n_wires(self) -> int:
        return self.array.shape[1].bit_length() - 1

    def expectations(self, groups: Sequence[tuple[int, ...]]) -> list[Array]:
        array = jnp.asarray(self.array, complex_dtype())
        return [_reduce(array, axes) for axes in groups]


@program(static_argnums=(1,))
def _reduce(part: Array, axes: tuple[int, ...]) -> Array:
    n_wires, side = Dense(part).n_wires, 2 ** len(axes)
    order = np.array([*axes, *(axis for axis in range(n_wires) if axis not in axes)])
    tensor = part.reshape(len(part), *[2] * n_wires * (part.ndim - 1))
    if part.ndim == 2:
        kets = tensor.transpose(0, *1 + order).reshape(len(part), side, -1)
        return density_to_paulis(einsum("nar,nbr->nab", kets, kets.conj()))
    rest = 2**n_wires // side
    blocks = tensor.transpose(0, *1 + order, *1 + n_wires + order)
    return density_to_paulis(jnp.trace(blocks.reshape(-1, side, rest, side, rest), 0, 2, 4))


def checked_dense(name: str, values: Any) -> Dense:
    array = values if is_traced(values) else np.asarray(values)
    side = array.shape[-1] if array.ndim else 0
    if array.shape[1:] not in ((side,), (side, side)) or side < 2 or side & (side - 1):
        raise ValueError(
            f"`{name}` must have shape (N, 2**n) or (N, 2**n, 2**n), got {array.shape}."
        )
    if array.dtype.kind not in "biufc" or not len(array):
        raise ValueError(f"`{name}` must hold numbers, for one state or more.")
    if is_traced(array):
        return Dense(array)
    check_finite(name, array)
    array = array.astype(np.result_type(array, np.float32), copy=False)
    if array.ndim == 2:
        faults = {"does not have norm 1": abs(np.linalg.norm(array, axis=1) - 1)}
    else:
        faults = {
            "does not have trace 1": abs(np.trace(array, 0, 1, 2) - 1),
            "is not Hermitian": abs(array - array.conj().mT).max(axis=(1, 2)),
            "has a negative eigenvalue": -np.linalg.eigvalsh(array)[:, 0],
        }
    for fault, errors in faults.items():
        if errors.max() > TOLERANCE:
            raise ValueError(
                f"`{name}` does not hold quantum states: number {errors.argmax()} {fault} "
                f"(off by {errors.max():.2g})."
                + " For measurement records, use `States.shadows`."
                * ("negative" in fault)
            )
    return Dense(array)
