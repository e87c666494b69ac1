"""Every gate, defined once. In a matrix, a gate's first wire is the most significant bit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from qjax._checks import check_choice, check_wires

from ._angles import Angle

_PAULIS = {
    "I": np.eye(2),
    "X": np.array([[0, 1], [1, 0]]),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]),
}

# The gates that turn each Pauli axis into Z, and those that turn it back.
TO_Z = {"X": ["h"], "Y": ["sdg", "h"], "Z": []}
FROM_Z = {"X": ["h"], "Y": ["h", "s"], "Z": []}


@cache
def pauli_matrix(word: str) -> np.ndarray:
    """The matrix of a Pauli word such as "XZ"."""
    return reduce(np.kron, (_PAULIS[letter] for letter in word)).astype(complex)


@dataclass(frozen=True, eq=False)
class GateKind:
    """A fixed `matrix`, or a rotation exp(-i angle G / 2).

    The `generator` G is a weighted sum of Pauli words that commute with each other.
    """

    matrix: np.ndarray | None = None
    generator: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def operator(self) -> np.ndarray:
        """The fixed matrix, or the generator less its trace, which is only a global phase."""
        if self.matrix is not None:
            return self.matrix
        terms = [c * pauli_matrix(word) for word, c in self.generator.items() if word.strip("I")]
        return np.sum(terms, axis=0)

    @cached_property
    def n_wires(self) -> int:
        return len(self.operator) // 2

    @cached_property
    def axes(self) -> tuple[str, ...]:
        """For each wire, the Pauli that commutes with the gate there, or "" if none does."""

        def commutes(letter: str, position: int) -> bool:
            pauli = pauli_matrix(("I" * position + letter).ljust(self.n_wires, "I"))
            return np.allclose(pauli @ self.operator, self.operator @ pauli)

        return tuple(
            next((letter for letter in "ZXY" if commutes(letter, position)), "")
            for position in range(self.n_wires)
        )


_H = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
_SX = np.array([[1 + 1j, 1 - 1j], [1 - 1j, 1 + 1j]]) / 2
_EIGHTH_TURN = np.exp(0.25j * np.pi)

GATES: dict[str, GateKind] = {
    **{axis.lower(): GateKind(_PAULIS[axis]) for axis in "XYZ"},
    "h": GateKind(_H),
    "s": GateKind(np.diag([1, 1j])),
    "sdg": GateKind(np.diag([1, -1j])),
    "t": GateKind(np.diag([1, _EIGHTH_TURN])),
    "tdg": GateKind(np.diag([1, _EIGHTH_TURN.conjugate()])),
    "sx": GateKind(_SX),
    "sxdg": GateKind(_SX.conj()),
    **{f"c{axis.lower()}": GateKind(block_diag(np.eye(2), _PAULIS[axis])) for axis in "XYZ"},
    "ch": GateKind(block_diag(np.eye(2), _H)),
    "swap": GateKind(block_diag(1, _PAULIS["X"], 1)),
    "iswap": GateKind(block_diag(1, 1j * _PAULIS["X"], 1)),
    **{
        f"r{word.lower()}": GateKind(generator={word: 1.0})
        for word in ("X", "Y", "Z", "XX", "YY", "ZZ", "ZX")
    },
    **{
        f"cr{axis.lower()}": GateKind(generator={f"I{axis}": 0.5, f"Z{axis}": -0.5})
        for axis in "XYZ"
    },
    "p": GateKind(generator={"Z": 1.0, "I": -1.0}),
    "cp": GateKind(generator={"ZI": 0.5, "IZ": 0.5, "ZZ": -0.5, "II": -0.5}),
}


@dataclass(frozen=True, slots=True, init=False)
class Gate:
    """A gate by its Qiskit name, on one wire or two (the control first).

    Args:
        name: such as "h", "ry", "cx" or "rzz". A wrong one gives the whole list.
        wires: one qubit, or a pair.
        angle: for a rotation, a number or an `Angle`, in radians.

    >>> qjax.Gate("rzz", (0, 2), qjax.column(0) * qjax.column(1))
    Gate(name='rzz', wires=(0, 2), angle=(column(0) * column(1)))
    """

    name: str
    wires: tuple[int, ...]
    angle: Angle | None

    def __init__(
        self, name: str, wires: int | Iterable[int], angle: Angle | float | None = None
    ) -> None:
        check_choice("name", name, GATES)
        kind, wires = GATES[name], check_wires("wires", wires)
        if len(wires) != kind.n_wires:
            raise ValueError(f"Gate {name!r} acts on {kind.n_wires} wire(s), got {wires}.")
        if (angle is None) == bool(kind.generator):
            raise ValueError(f"Gate {name!r} takes {'an' if kind.generator else 'no'} angle.")
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "wires", wires)
        object.__setattr__(self, "angle", None if angle is None else Angle.of(angle))

    @property
    def kind(self) -> GateKind:
        return GATES[self.name]

    def indices(self, kind: str) -> list[int]:
        """The "parameter", "scale" or "column" indices that the angle reads."""
        return [] if self.angle is None else self.angle.indices(kind)

    def renumbered(self, wires: Any, **new_index: Any) -> Gate:
        """The gate with each wire, and each leaf of a named kind, looked up in a table."""
        angle = self.angle and self.angle.renumbered(new_index)
        return Gate(self.name, [wires[wire] for wire in self.wires], angle)
