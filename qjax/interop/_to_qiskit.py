"""Export to Qiskit."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterExpression, ParameterVector

from qjax.circuits import Circuit, Params

from ._binding import gate_angles, leaf_values

type Value = ParameterExpression | float


def to_qiskit(
    circuit: Circuit, params: Params | None = None, row: ArrayLike | None = None
) -> QuantumCircuit:
    """The circuit for one sample. Qubit i is Qiskit's qubit i, its *least* significant being 0.

    Args:
        circuit: a `qjax.Circuit`.
        params: its parameters. Without them, the vectors "theta" and "scale" stand in.
        row: (columns,) one sample. Without it, the vector "x" stands in.

    Returns:
        A Qiskit circuit with no measurements.
    """
    leaves = leaf_values(circuit, params, row, ParameterVector)
    return with_angles(circuit, gate_angles(circuit, leaves, _Functions()))


def with_angles(circuit: Circuit, angles: Sequence[Value | None]) -> QuantumCircuit:
    exported = QuantumCircuit(circuit.n_qubits)
    for gate, angle in zip(circuit.gates, angles, strict=True):
        getattr(exported, gate.name)(*([] if angle is None else [angle]), *gate.wires)
    return exported


class _Functions:
    """NumPy's functions, for numbers and for Qiskit's expressions."""

    def __getattr__(self, name: str) -> Callable[[Value], Value]:
        def apply(value: Value) -> Value:
            if not isinstance(value, ParameterExpression):
                return float(getattr(np, name)(value))
            return 1 - 2 / ((2 * value).exp() + 1) if name == "tanh" else getattr(value, name)()

        return apply
