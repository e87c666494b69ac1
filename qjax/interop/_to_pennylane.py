"""Export to PennyLane."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pennylane as qml
from numpy.typing import ArrayLike
from pennylane.measurements import MeasurementProcess
from pennylane.operation import Operator
from pennylane.tape import QuantumScript

from qjax.circuits import Circuit, Params
from qjax.circuits._internal import check_circuit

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
    circuit: Circuit,
    params: Params,
    row: ArrayLike | None = None,
    *,
    measurements: Sequence[MeasurementProcess] | None = None,
) -> QuantumScript:
    """The circuit for one sample, as a tape. Qubit i is wire i.

    Args:
        circuit: a `qjax.Circuit`.
        params: its parameters.
        row: (columns,) one sample, unless the circuit reads no columns.
        measurements: what the tape measures; by default the state.

    Returns:
        The tape.
    """
    check_circuit(circuit)
    leaves = parameter_values(circuit, params) | {"column": row_values(circuit, row)}
    with qml.QueuingManager.stop_recording():
        operations = _operations(circuit, gate_angles(circuit, leaves))
        return QuantumScript(operations, [qml.state()] if measurements is None else measurements)


def pennylane_function(circuit: Circuit) -> Callable[..., None]:
    """The circuit as a quantum function, to call and differentiate inside a QNode.

    Args:
        circuit: a `qjax.Circuit`.

    Returns:
        `apply(x, angles, scales)`. `x` is (columns,) for one sample or (N, columns) for a batch,
        as in PennyLane's templates; the other two take a leading batch axis in the same way.
    """
    check_circuit(circuit)

    def apply(x: ArrayLike = (), angles: ArrayLike = (), scales: ArrayLike = ()) -> None:
        leaves = {
            "column": _by_last_axis("x", x, circuit.n_features),
            "parameter": _by_last_axis("angles", angles, circuit.n_parameters),
            "scale": _by_last_axis("scales", scales, circuit.n_scales),
        }
        _operations(circuit, gate_angles(circuit, leaves, qml.math))

    return apply


def _by_last_axis(name: str, values: Any, count: int) -> Any:
    if hasattr(values, "to_numpy"):  # pandas would look a number up as a label
        values = values.to_numpy()
    elif isinstance(values, list | tuple) and values:
        values = qml.math.stack(values)
    if len(shape := qml.math.shape(values)) > 2 or shape[-1:] != (count,):
        raise ValueError(f"`{name}` must have shape ({count},) or (N, {count}), got {shape}.")
    return qml.math.transpose(values) if len(shape) == 2 else values


def _operations(circuit: Circuit, angles: Sequence[Any]) -> list[Operator]:
    idle = [qml.Identity(wire) for wire, gates in enumerate(circuit.gates_on_wire) if not gates]
    return idle + [
        OPERATIONS[gate.name](*([] if angle is None else [angle]), wires=gate.wires)
        for gate, angle in zip(circuit.gates, angles, strict=True)
    ]
