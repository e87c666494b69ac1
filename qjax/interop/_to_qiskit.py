"""Export to Qiskit and OpenQASM 3."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import ParameterExpression, ParameterVector

from qjax.circuits import Circuit, Params, check_circuit

from ._binding import gate_angles, parameter_values, row_values


def to_qiskit(circuit: Circuit, params: Params | None = None, row: Any = None) -> QuantumCircuit:
    """The circuit for one sample. Qubit i is Qiskit's qubit i, its *least* significant being 0.

    Without `row`, the columns stay symbolic as the vector "x"; without `params`, the angles and
    input scales do, as "theta" and "scale".
    """
    check_circuit(circuit)
    leaves: dict[str, Any] = {
        "column": ParameterVector("x", circuit.n_features),
        "parameter": ParameterVector("theta", circuit.n_parameters),
        "scale": ParameterVector("scale", circuit.n_scales),
    }
    if params is not None:
        leaves |= {kind: v.tolist() for kind, v in parameter_values(circuit, params).items()}
    if row is not None:
        leaves["column"] = row_values(circuit, row).tolist()
    return with_angles(circuit, gate_angles(circuit, leaves, _Functions()))


def to_qasm3(circuit: Circuit, params: Params | None = None, row: Any = None) -> str:
    """`to_qiskit` as OpenQASM 3 text, where what stays symbolic is an `input`."""
    text = qasm3.dumps(to_qiskit(circuit, params, row))
    if missing := re.search(r"\b(abs|sign)\(", text):
        raise ValueError(f"OpenQASM 3 has no function {missing[1]!r}. Pass `params` and `row`.")
    return re.sub(r"\ba(sin|cos|tan)\(", r"arc\1(", text)  # Qiskit writes C's names


def with_angles(circuit: Circuit, angles: Sequence[Any]) -> QuantumCircuit:
    exported = QuantumCircuit(circuit.n_qubits)
    for gate, angle in zip(circuit.gates, angles, strict=True):
        getattr(exported, gate.name)(*([] if angle is None else [angle]), *gate.wires)
    return exported


class _Functions:
    """NumPy's functions, for numbers and for Qiskit's expressions."""

    def __getattr__(self, name: str) -> Callable[[Any], Any]:
        def apply(value: Any) -> Any:
            if not isinstance(value, ParameterExpression):
                return float(getattr(np, name)(value))
            return 1 - 2 / ((2 * value).exp() + 1) if name == "tanh" else getattr(value, name)()

        return apply
