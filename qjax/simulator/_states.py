"""Quantum data: state vectors, density matrices, or reduced states of a larger system."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._checks import check_count, check_finite, check_wires, is_traced
from qjax._numerics import complex_dtype, einsum

from ._density import density_to_paulis

_TOLERANCE = 1e-3


@jax.tree_util.register_pytree_node_class
class States:
    """N states, as vectors (N, 2**n) or density matrices (N, 2**n, 2**n).

    The most significant bit is qubit 0, or the first of `wires`: pass `wires=range(n)[::-1]`
    for Qiskit's order. Index it like an array of rows.

    >>> qjax.States(np.eye(4))[:3]
    States(3 states of 2 qubits)
    """

    n_qubits: int
    _wires: tuple[tuple[int, ...], ...]  # of each part; -1 is a wire to trace out
    _parts: tuple[Any, ...]

    def __init__(self, array: Any, *, wires: Iterable[int] | None = None) -> None:
        part = _checked_states("array", array)
        self.n_qubits, self._parts = _n_wires(part), (part,)
        wires = range(self.n_qubits) if wires is None else wires
        self._wires = (_checked_wires(wires, part, self.n_qubits),)

    @classmethod
    def reduced(cls, parts: Mapping[tuple[int, ...], Any], n_qubits: int | None = None) -> States:
        """From reduced density matrices, keyed by their wires in the order of their bits.

        Each of `kernel.cones` must lie within one key.
        """
        arrays = tuple(_checked_states(f"parts[{key}]", array) for key, array in parts.items())
        if len(counts := {len(array) for array in arrays}) != 1:
            raise ValueError(f"`parts` must hold equally many states, got {sorted(counts)}.")
        wires = tuple(map(partial(_checked_wires, n_qubits=n_qubits), parts, arrays))
        count = check_count("n_qubits", n_qubits or 1 + max(map(max, wires)))
        return cls.tree_unflatten((count, wires), arrays)

    def on(self, qubits: Iterable[int]) -> States:
        """The states of `qubits` alone, renumbered from 0 in that order."""
        new = {old: i for i, old in enumerate(check_wires("qubits", qubits, self.n_qubits))}
        wires = tuple(tuple(new.get(wire, -1) for wire in part) for part in self._wires)
        return self.tree_unflatten((len(new), wires), self._parts)

    @property
    def are_vectors(self) -> bool:
        return self._parts[0].ndim == 2 and sorted(self._wires[0]) == list(range(self.n_qubits))

    def vectors(self) -> Array:
        """(N, 2**n), qubit 0 most significant."""
        if not self.are_vectors:
            raise ValueError("This needs state vectors of the whole register, not mixed states.")
        tensor = jnp.asarray(self._parts[0], complex_dtype()).reshape(-1, *[2] * self.n_qubits)
        return tensor.transpose(0, *1 + np.argsort(self._wires[0])).reshape(len(self), -1)

    def expectations(self, wires: tuple[int, ...]) -> Array:
        """(N, 4**len(wires)): every Pauli word's expectation on `wires`."""
        holders = [i for i, held in enumerate(self._wires) if set(wires) <= set(held)]
        if not holders:
            raise ValueError(
                f"No reduced state covers the cone on qubits {tuple(sorted(wires))}. Give one for "
                "the `qubits` of each of `kernel.cones`, or lower the depth."
            )
        index = min(holders, key=lambda i: len(self._wires[i]))
        part = jnp.asarray(self._parts[index], complex_dtype())
        return _reduce(part, tuple(map(self._wires[index].index, wires)))

    def __len__(self) -> int:
        return len(self._parts[0])

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)  # lets scikit-learn split the rows

    def __getitem__(self, rows: Any) -> States:
        rows = np.atleast_1d(np.arange(len(self))[rows])
        return jax.tree.map(lambda part: part[rows], self)

    def __repr__(self) -> str:
        return f"States({len(self)} states of {self.n_qubits} qubits)"

    def tree_flatten(self) -> tuple[tuple, tuple]:
        return self._parts, (self.n_qubits, self._wires)

    @classmethod
    def tree_unflatten(cls, structure: tuple, parts: Iterable[Any]) -> States:
        states = object.__new__(cls)
        (states.n_qubits, states._wires), states._parts = structure, tuple(parts)
        return states


@partial(jax.jit, static_argnums=1)
def _reduce(part: Array, axes: tuple[int, ...]) -> Array:
    n_wires, side = _n_wires(part), 2 ** len(axes)
    order = np.array([*axes, *(axis for axis in range(n_wires) if axis not in axes)])
    tensor = part.reshape(len(part), *[2] * n_wires * (part.ndim - 1))
    if part.ndim == 2:
        kets = tensor.transpose(0, *1 + order).reshape(len(part), side, -1)
        return density_to_paulis(einsum("nar,nbr->nab", kets, kets.conj()))
    rest = 2**n_wires // side
    blocks = tensor.transpose(0, *1 + order, *1 + n_wires + order)
    return density_to_paulis(jnp.trace(blocks.reshape(-1, side, rest, side, rest), 0, 2, 4))


def _n_wires(part: Any) -> int:
    return part.shape[1].bit_length() - 1


def _checked_wires(wires: Iterable[int], part: Any, n_qubits: int | None) -> tuple[int, ...]:
    wires = check_wires("wires", wires, n_qubits)
    if len(wires) != _n_wires(part):
        raise ValueError(f"Wires {wires} do not fit states of {_n_wires(part)} qubit(s).")
    return wires


def _checked_states(name: str, values: Any) -> Any:
    array = values if is_traced(values) else np.asarray(values)
    side = array.shape[-1] if array.ndim else 0
    if array.shape[1:] not in ((side,), (side, side)) or side < 2 or side & (side - 1):
        raise ValueError(
            f"`{name}` must have shape (N, 2**n) or (N, 2**n, 2**n), got {array.shape}."
        )
    if array.dtype.kind not in "biufc" or not len(array):
        raise ValueError(f"`{name}` must hold numbers, for one state or more.")
    if is_traced(array):
        return array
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
        if errors.max() > _TOLERANCE:
            raise ValueError(
                f"`{name}` does not hold quantum states: number {errors.argmax()} {fault} "
                f"(off by {errors.max():.2g})."
            )
    return array
