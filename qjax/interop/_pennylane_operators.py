"""PennyLane's wires as qubits, and its operators as weighted Pauli words."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from pennylane.operation import Operator

from ._paulis import Word

Wires = int | Iterable[Hashable]


def number_wires(used: Sequence[Hashable], wires: Wires | None) -> dict[Hashable, int]:
    if wires is None:
        numbered = all(isinstance(wire, int | np.integer) and wire >= 0 for wire in used)
        wires = 1 + int(np.max([0, *used])) if numbered else used
    labels = list(range(wires) if isinstance(wires, int | np.integer) else wires)
    qubit_of = {label: qubit for qubit, label in enumerate(labels)}
    if len(qubit_of) < len(labels):
        raise ValueError(f"`wires` must be distinct, got {labels}.")
    if missing := [wire for wire in used if wire not in qubit_of]:
        raise ValueError(f"`wires` lacks {missing}, which are in use.")
    return qubit_of


def pauli_terms(operator: Operator, wires: Wires | None) -> tuple[list[tuple[Word, complex]], int]:
    """The terms, and the number of qubits."""
    if (sentence := getattr(operator, "pauli_rep", None)) is None:
        raise ValueError(
            f"`operator` must be made of Pauli words, and this {type(operator).__name__} is not. "
            "`qml.pauli_decompose` makes them from a matrix."
        )
    qubit_of = number_wires(list(operator.wires), wires)
    terms: list[tuple[Word, complex]] = [
        ({qubit_of[wire]: letter for wire, letter in word.items()}, complex(weight))
        for word, weight in sentence.items()
    ]
    return terms, len(qubit_of)
