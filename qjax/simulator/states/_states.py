"""Quantum data, in whichever form the user holds them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from qjax._checks import check_count, check_type, check_wires
from qjax._numerics import complex_dtype, host_generator

from ._chains import Chain, checked_chains
from ._dense import Dense, checked_dense
from ._sampling import draw_snapshots
from ._shadows import Snapshots, checked_snapshots

Part = Dense | Chain | Snapshots
_TRACED_OUT = -1


@jax.tree_util.register_pytree_node_class
class States:
    """N quantum states, to pass as `x`. Index it like an array of rows.

    Args:
        array: vectors (N, 2**n) or density matrices (N, 2**n, 2**n).
        wires: the qubit of each bit, most significant first. The default is 0, 1, ...; pass
            `range(n)[::-1]` for Qiskit's order.

    >>> qjax.States(np.eye(4))[:3]
    States(3 states of 2 qubits)
    """

    n_qubits: int
    _wires: tuple[tuple[int, ...], ...]  # the qubit on each wire of each part
    _parts: tuple[Part, ...]

    def __init__(self, array: ArrayLike, *, wires: Iterable[int] | None = None) -> None:
        part = checked_dense("array", array)
        self.n_qubits, self._parts = part.n_wires, (part,)
        wires = range(self.n_qubits) if wires is None else wires
        self._wires = (_checked_wires(wires, part, self.n_qubits),)

    @classmethod
    def reduced(
        cls, parts: Mapping[tuple[int, ...], ArrayLike], n_qubits: int | None = None
    ) -> States:
        """From reduced density matrices. Each of `kernel.cones` must lie within one of them.

        Args:
            parts: matrices (N, 2**k, 2**k), keyed by their k qubits in the order of their bits.
            n_qubits: the size of the whole system, by default one more than the highest qubit.

        Returns:
            The N states.
        """
        dense = tuple(checked_dense(f"parts[{key}]", array) for key, array in parts.items())
        if len(counts := {len(part.array) for part in dense}) != 1:
            raise ValueError(f"`parts` must hold equally many states, got {sorted(counts)}.")
        wires = tuple(map(partial(_checked_wires, n_qubits=n_qubits), parts, dense, strict=True))
        count = check_count("n_qubits", n_qubits or 1 + max(map(max, wires)))
        return cls.tree_unflatten((count, wires), dense)

    @classmethod
    def chains(cls, states: Iterable[Iterable[ArrayLike]]) -> States:
        """From open matrix product states of norm 1, with any bond sizes and in any gauge.

        Args:
            states: for each state, its list of (left, 2, right) arrays, qubit 0 first.

        Returns:
            The states.

        >>> qjax.States.chains([[np.eye(2)[:1, :, None]] * 50])
        States(1 states of 50 qubits)
        """
        return cls._of(checked_chains(states))

    @classmethod
    def shadows(cls, bits: ArrayLike, recipes: ArrayLike) -> States:
        """From classical shadows, in PennyLane's convention.

        Args:
            bits: (states, snapshots, qubits); 0 is the eigenvalue +1, and 1 is -1.
            recipes: of the same shape; 0, 1 and 2 are X, Y and Z, drawn uniformly.

        Returns:
            The states.
        """
        return cls._of(checked_snapshots(bits, recipes))

    @classmethod
    def _of(cls, part: Part) -> States:
        return cls.tree_unflatten((part.n_wires, (tuple(range(part.n_wires)),)), [part])

    def on(self, qubits: Iterable[int]) -> States:
        """The states of `qubits` alone, renumbered from 0 in that order."""
        new = {old: i for i, old in enumerate(check_wires("qubits", qubits, self.n_qubits))}
        wires = tuple(tuple(new.get(wire, _TRACED_OUT) for wire in own) for own in self._wires)
        return self.tree_unflatten((len(new), wires), self._parts)

    @property
    def are_vectors(self) -> bool:
        part = self._parts[0]
        whole = sorted(self._wires[0]) == list(range(self.n_qubits))
        return isinstance(part, Dense) and part.array.ndim == 2 and whole

    def vectors(self) -> Array:
        """(N, 2**n), qubit 0 most significant."""
        if not self.are_vectors:
            raise ValueError(
                "This needs state vectors of the whole register, not mixed states, chains or "
                "shadows."
            )
        tensor = jnp.asarray(self._parts[0][0], complex_dtype()).reshape(-1, *[2] * self.n_qubits)
        return tensor.transpose(0, *1 + np.argsort(self._wires[0])).reshape(len(self), -1)

    def as_chain(self) -> Chain | None:
        """The chains, if these are whole ones in their own order."""
        part, whole = self._parts[0], self._wires[0] == tuple(range(self.n_qubits))
        return part if isinstance(part, Chain) and whole else None

    def as_snapshots(self) -> Snapshots | None:
        """The snapshots of these qubits, if these are shadows."""
        if not isinstance(part := self._parts[0], Snapshots):
            return None
        axes = np.array([self._wires[0].index(qubit) for qubit in range(self.n_qubits)])
        return Snapshots(part.bits[:, :, axes], part.recipes[:, :, axes])

    def expectations(self, groups: Sequence[tuple[int, ...]]) -> list[Any]:
        """For each group of k qubits, every Pauli word's expectation, as (N, 4**k).

        Shadows give several estimates of each, as (N, estimates, 4**k).
        """
        asked: dict[int, dict[int, tuple[int, ...]]] = {}
        for number, wires in enumerate(groups):
            holders = [i for i, held in enumerate(self._wires) if set(wires) <= set(held)]
            if not holders:
                raise ValueError(
                    f"No reduced state covers the cone on qubits {tuple(sorted(wires))}. Give one "
                    "for the `qubits` of each of `kernel.cones`, or lower the depth."
                )
            index = min(holders, key=lambda i: len(self._wires[i]))
            asked.setdefault(index, {})[number] = tuple(map(self._wires[index].index, wires))
        found: dict[int, Any] = {}
        for index, axes in asked.items():
            found.update(zip(axes, self._parts[index].expectations([*axes.values()]), strict=True))
        return [found[number] for number in range(len(groups))]

    def __len__(self) -> int:
        return len(jax.tree.leaves(self._parts)[0])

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


def sample_shadows(
    states: States, *, key: Array, snapshots: int = 500
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate measuring every qubit of each state in a random Pauli basis, many times.

    Args:
        states: vectors, density matrices or chains.
        key: draws the bases and the outcomes.
        snapshots: how many times each state is measured.

    Returns:
        The `bits` and `recipes` that `States.shadows` takes, each (states, snapshots, qubits).

    >>> qjax.States.shadows(*qjax.sample_shadows(qjax.States(np.eye(4)), key=jax.random.key(0)))
    States(4 states of 2 qubits)
    """
    check_type("states", states, States, "qjax.States(vectors)")
    part, wires = states._parts[0], states._wires[0]
    if isinstance(part, Snapshots) or not set(range(states.n_qubits)) <= set(wires):
        raise ValueError("Snapshots can be drawn from vectors, density matrices and chains only.")
    drawn = draw_snapshots(part, check_count("snapshots", snapshots), host_generator(key))
    axes = [wires.index(qubit) for qubit in range(states.n_qubits)]
    return drawn.bits[:, :, axes], drawn.recipes[:, :, axes]


def _checked_wires(wires: Iterable[int], part: Dense, n_qubits: int | None) -> tuple[int, ...]:
    wires = check_wires("wires", wires, n_qubits)
    if len(wires) != part.n_wires:
        raise ValueError(f"Wires {wires} do not fit states of {part.n_wires} qubit(s).")
    return wires
