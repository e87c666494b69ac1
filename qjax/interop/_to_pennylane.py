"""Export to PennyLane."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pennylane as qml
from pennylane.tape import QuantumScript

from qjax.circuits import Circuit, Params, check_circuit

from ._binding import gate_angles, parameter_values, row_values


def _inverse(gate: Callable) -> Callable:
    return lambda wires: qml.adjoint(gate(wires=wires))


OPERATIONS: dict[str, Callable] = {
    **{
        name: getattr(qml, name.upper())
        for name in "x y z h s t sx cy cz ch swap iswap rx ry rz crx cry crz".split()  # noqa: SIM905
    },
    **{f"r{word.lower()}": getattr(qml, f"Ising{word}") for word in ("XX", "YY", "ZZ")},
    **{f"{name.lower()}dg": _inverse(getattr(qml, name)) for name in ("S", "T", "SX")},
    "cx": qml.CNOT,
    "p": qml.PhaseShift,
    "cp": qml.ControlledPhaseShift,
    "rzx": partial(qml.PauliRot, pauli_word="ZX"),
}


def to_pennylane(
    circuit: Circuit, params: Params, row: Any = None, *, measurements: Sequence[Any] | None = None
) -> QuantumScript:
    """The circuit for one sample, as a tape. It measures the state, unless told otherwise."""
    check_circuit(circuit)
    leaves = parameter_values(circuit, params) | {"column": row_values(circuit, row)}
    with qml.QueuingManager.stop_recording():
        operations = _operations(circuit, gate_angles(circuit, leaves))
        return QuantumScript(operations, [qml.state()] if measurements is None else measurements)


def pennylane_function(circuit: Circuit) -> Callable[..., None]:
    """The circuit as `apply(x, angles, scales)`, to call and differentiate inside a QNode."""

    check_circuit(circuit)

    def apply(x: Any = (), angles: Any = (), scales: Any = ()) -> None:
        counts = circuit.n_features, circuit.n_parameters, circuit.n_scales
        if (got := (len(x), len(angles), len(scales))) != counts:
            raise ValueError(f"`x`, `angles` and `scales` must have lengths {counts}, got {got}.")
        leaves = {"column": x, "parameter": angles, "scale": scales}
        _operations(circuit, gate_angles(circuit, leaves, qml.math))

    return apply


def _operations(circuit: Circuit, angles: Sequence[Any]) -> list[Any]:
    idle = [qml.Identity(wire) for wire, gates in enumerate(circuit.gates_on_wire) if not gates]
    return idle + [
        OPERATIONS[gate.name](*([] if angle is None else [angle]), wires=gate.wires)
        for gate, angle in zip(circuit.gates, angles, strict=True)
    ]
