"""Import from PennyLane, by calling the function once on symbols."""

import re
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

import numpy as np
import pennylane as qml
from pennylane.operation import Operator
from pennylane.tape import QuantumScript

from qjax.circuits import Angle, Circuit, Gate, column, parameter, scale

from ._paulis import pauli_rotation
from ._pennylane_operators import Wires, number_wires
from ._pennylane_parts import parts, rotation_word
from ._rewrite import fuse_rotations
from ._symbols import Symbol, as_angle
from ._to_pennylane import OPERATIONS

Shapes = Mapping[str, int | Sequence[int]]

_GATE_NAMES = {operation: name for name, operation in OPERATIONS.items()}
_NO_EFFECT = (qml.Identity, qml.GlobalPhase, qml.Barrier, qml.Snapshot, qml.WireCut)
# What an operation raises when it does to a symbol what only a number allows.
_SYMBOL_ERRORS = (TypeError, ValueError, AttributeError, IndexError)
_ADVICE = {
    (qml.StatePrep, qml.MottonenStatePreparation): (
        "its amplitudes must be constants. Pass amplitudes that vary as `qjax.States`, to a "
        "circuit with no encoding."
    ),
    (qml.BasisState,): (
        "its bits must be constants. For columns of 0 and 1, `qml.AngleEmbedding(np.pi * x, "
        "wires)` gives the same state."
    ),
}
_TRANSFORMS_THAT_KEEP_THE_STATE = (
    "cancel_inverses",
    "commute_controlled",
    "compile",
    "decompose",
    "merge_rotations",
    "remove_barrier",
    "single_qubit_fusion",
)


def from_pennylane(
    source: Callable | QuantumScript,
    *,
    data: Shapes | None = None,
    trained: Shapes | None = None,
    scales: Shapes | None = None,
    wires: Wires | None = None,
) -> Circuit:
    """The same state up to a global phase, as a qjax circuit. Measurements are dropped.

    Each role maps argument names to shapes. The arguments are flattened row by row, in the
    order given.

    Args:
        source: a quantum function, a QNode, or a tape, whose angles become constants.
        data: the arguments that are columns, such as `{"x": 4}`.
        trained: those that are `params["angles"]`.
        scales: those that are `params["scales"]`.
        wires: the labels of qubits 0, 1, 2, ..., or their count. By default they are the QNode's
            device's; else whole numbers stand for themselves, and other labels count in order of
            use.

    Returns:
        A `qjax.Circuit`.
    """
    roles = [_symbols(*role) for role in ((data, column), (trained, parameter), (scales, scale))]
    arguments = {name: array for role in roles for name, array in role.items()}
    if len(arguments) < sum(map(len, roles)):
        raise ValueError("An argument is in more than one of `data`, `trained` and `scales`.")
    if isinstance(source, qml.QNode):
        _check_transforms(source)
        source, wires = source.func, source.device.wires if wires is None else wires
    if isinstance(source, QuantumScript) and arguments:
        raise ValueError("A tape has no arguments. Pass the function that makes it.")
    tape = source if isinstance(source, QuantumScript) else _record(source, arguments)
    qubit_of = number_wires(tape.wires, wires)
    with qml.QueuingManager.stop_recording():
        gates = fuse_rotations(gate for step in tape.operations for gate in _read(step, qubit_of))
    return Circuit(len(qubit_of), gates, *(sum(a.size for a in role.values()) for role in roles))


def _symbols(shapes: Shapes | None, leaf: Callable[[int], Angle]) -> dict[str, np.ndarray]:
    if not isinstance(shapes, Mapping | None):
        raise TypeError(f'Give each argument a shape, as in {{"x": 4}}; got {shapes!r}.')
    arrays, count = {}, 0
    for name, shape in (shapes or {}).items():
        arrays[name] = array = np.empty(shape, object)
        array.flat[:] = [Symbol(leaf(count + index)) for index in range(array.size)]
        count += array.size
    return arrays


def _check_transforms(node: qml.QNode) -> None:
    for transform in node.compile_pipeline:
        name = getattr(transform.tape_transform, "__name__", repr(transform))
        if name not in _TRANSFORMS_THAT_KEEP_THE_STATE:
            raise ValueError(
                f"The QNode's transform {name!r} may change its state, and cannot be imported. "
                "To import the circuit without it, pass `node.func` and `wires=node.device.wires`."
            )


def _record(function: Callable, arguments: dict[str, np.ndarray]) -> QuantumScript:
    try:
        return qml.tape.make_qscript(function)(**arguments)
    except _SYMBOL_ERRORS as error:
        owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
        step = next((owner for owner in owners if isinstance(owner, Operator)), None)
        if step is not None:  # the operation that was being made
            raise ValueError(f"Cannot import {type(step).__name__}: {_why(step, error)}") from error
        raise ValueError(
            f"Cannot import {getattr(function, '__name__', function)}: {error}. Give each argument "
            "its shape in `data` or `trained`, and use only arithmetic, NumPy or `qml.math`."
        ) from error


def _read(step: Operator, qubit_of: Mapping[Hashable, int]) -> Iterator[Gate]:
    try:
        yield from _gates(step, qubit_of)
    except _SYMBOL_ERRORS as error:
        raise ValueError(
            f"Cannot import {step.name} on wires {list(step.wires)}: {_why(step, error)}"
        ) from error


def _why(step: Operator, error: Exception) -> str:
    """A TypeError, or a message that quotes a symbol, comes from a symbol, not a wrong shape."""
    met_symbol = isinstance(error, TypeError | AttributeError)
    if met_symbol or re.search(r"\b(column|parameter|scale)\(", str(error)):
        for kinds, advice in _ADVICE.items():
            if isinstance(step, kinds):
                return advice
    if met_symbol:
        return f"{error}. If it reads data or trained angles, write it as rotations."
    return str(error)


def _gates(step: Operator, qubit_of: Mapping[Hashable, int]) -> Iterator[Gate]:
    if isinstance(step, _NO_EFFECT):
        return
    if name := _GATE_NAMES.get(type(step)):
        yield Gate(name, [qubit_of[wire] for wire in step.wires], *map(as_angle, step.data))
    elif (word := rotation_word(step)) is not None:
        placed = {qubit_of[wire]: letter for wire, letter in word.items()}
        yield from pauli_rotation(placed, as_angle(step.data[0]))
    else:
        for part in parts(step):
            yield from _gates(part, qubit_of)
