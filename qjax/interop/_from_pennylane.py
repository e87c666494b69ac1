"""Import from PennyLane, by calling the function once on symbols."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.tape import QuantumScript

from qjax.circuits import Angle, Circuit, Gate, column, parameter, scale

from ._rewrite import fuse_zz
from ._symbols import Symbol, as_angle
from ._to_pennylane import OPERATIONS

Shapes = Mapping[str, int | Sequence[int]]

_GATE_NAMES = {operation: name for name, operation in OPERATIONS.items()}
_NO_EFFECT = (qml.Identity, qml.GlobalPhase, qml.Barrier, qml.Snapshot)


def from_pennylane(
    source: Callable | QuantumScript,
    *,
    data: Shapes | None = None,
    trained: Shapes | None = None,
    scales: Shapes | None = None,
    wires: int | Iterable[Hashable] | None = None,
) -> Circuit:
    """The same state up to a global phase, from a quantum function, a QNode or a tape.

    `data`, `trained` and `scales` map argument names to shapes. Flattened row by row, in the
    order given, they become the columns, `params["angles"]` and `params["scales"]`. A tape's
    angles are constants. Measurements are dropped.

    `wires` orders the qubits. It defaults to the QNode's device's; else whole numbers stand for
    themselves, and other labels count in order of use.
    """
    roles = [_symbols(*role) for role in ((data, column), (trained, parameter), (scales, scale))]
    arguments = {name: array for role in roles for name, array in role.items()}
    if len(arguments) < sum(map(len, roles)):
        raise ValueError("An argument is in more than one of `data`, `trained` and `scales`.")
    if isinstance(source, qml.QNode):
        source, wires = source.func, source.device.wires if wires is None else wires
    if isinstance(source, QuantumScript) and arguments:
        raise ValueError("A tape has no arguments. Pass the function that makes it.")
    tape = source if isinstance(source, QuantumScript) else _record(source, arguments)
    labels = _wire_order(list(tape.wires), wires)
    with qml.QueuingManager.stop_recording():
        gates = fuse_zz(gate for step in tape.operations for gate in _gates(step, labels))
    return Circuit(len(labels), gates, *(sum(a.size for a in role.values()) for role in roles))


def _symbols(shapes: Shapes | None, leaf: Callable[[int], Angle]) -> dict[str, np.ndarray]:
    if not isinstance(shapes, Mapping | None):
        raise TypeError(f'Give each argument a shape, as in {{"x": 4}}; got {shapes!r}.')
    arrays, count = {}, 0
    for name, shape in (shapes or {}).items():
        arrays[name] = array = np.empty(shape, object)
        array.flat[:] = [Symbol(leaf(count + index)) for index in range(array.size)]
        count += array.size
    return arrays


def _record(function: Callable, arguments: dict[str, np.ndarray]) -> QuantumScript:
    try:
        return qml.tape.make_qscript(function)(**arguments)
    except (TypeError, AttributeError, IndexError) as error:
        raise ValueError(
            f"Cannot import {getattr(function, '__name__', function)}: {error}. Give each argument "
            "its shape in `data` or `trained`, and use only arithmetic, NumPy or `qml.math`."
        ) from error


def _wire_order(used: list[Any], wires: int | Iterable[Hashable] | None) -> list[Any]:
    if wires is None:
        numbered = all(isinstance(wire, int | np.integer) and wire >= 0 for wire in used)
        wires = int(max(used, default=0)) + 1 if numbered else used
    labels = list(range(wires) if isinstance(wires, int) else wires)
    if missing := [wire for wire in used if wire not in labels]:
        raise ValueError(f"`wires` lacks {missing}, which the circuit uses.")
    return labels


def _gates(step: Any, labels: list[Any]) -> Iterator[Gate]:
    if isinstance(step, _NO_EFFECT):
        return
    try:
        if name := _GATE_NAMES.get(type(step)):
            yield Gate(name, map(labels.index, step.wires), *map(as_angle, step.data))
            return
        for part in _parts(step):
            yield from _gates(part, labels)
    except (TypeError, ValueError, AttributeError) as error:
        raise ValueError(
            f"Cannot import {step.name} on wires {list(step.wires)}: {error}"
        ) from error


def _parts(step: Any) -> list[Any]:
    if isinstance(step, qml.ops.Controlled) and isinstance(step.base, qml.ops.Adjoint):
        # PennyLane's own rule would ask for a matrix, which a symbol does not have.
        return [qml.ctrl(p, step.control_wires, step.control_values) for p in _parts(step.base)]
    if not step.has_decomposition:
        raise ValueError("it is not a unitary gate with a decomposition.")
    return step.decomposition()
