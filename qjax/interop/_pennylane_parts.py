"""One step of decomposing a PennyLane operation.

PennyLane's own rule is used unless it needs the value of a symbol, or gives another state than
the operation's matrix does. Every rule here keeps the global phase, which a control would show.
"""

import numpy as np
import pennylane as qml
from pennylane.operation import Operator
from pennylane.typing import TensorLike

from ._paulis import all_commute
from ._symbols import Imaginary, scalar
from ._to_pennylane import OPERATIONS

_ELEMENTARY = {*OPERATIONS.values(), qml.GlobalPhase, qml.Identity}
_WIDEST_MATRIX = 6  # a unitary on n wires takes about 4^n gates
_ROTATIONS = {
    qml.RX: "X",
    qml.RY: "Y",
    qml.RZ: "Z",
    qml.IsingXX: "XX",
    qml.IsingYY: "YY",
    qml.IsingZZ: "ZZ",
}


def parts(step: Operator) -> list[Operator]:
    if isinstance(step, qml.ops.Exp):
        return _exponential(step)
    if isinstance(step, qml.ops.Pow):
        return _power(step)
    if isinstance(step, qml.ops.Adjoint):
        return _adjoint(step.base)
    if isinstance(step, qml.ops.Controlled) and _needs_own_control(step):
        return _controlled(step.base, list(step.control_wires), list(step.control_values))
    if isinstance(step, qml.QubitUnitary | qml.ControlledQubitUnitary):
        _check_unitary(step)
    if step.has_decomposition:
        return step.decomposition()
    if not step.has_matrix:
        raise ValueError("it is not a unitary gate with a decomposition.")
    return _from_matrix(step, "PennyLane cannot decompose it. Write it as smaller gates.")


def rotation_word(step: Operator) -> dict | None:
    """The letter on each wire, if the operation is exp(-i angle word / 2)."""
    letters = _ROTATIONS.get(type(step))
    if isinstance(step, qml.MultiRZ | qml.PauliRot):
        letters = step.hyperparameters.get("pauli_word", "Z" * len(step.wires))
    if letters is None:
        return None
    return {wire: letter for wire, letter in zip(step.wires, letters, strict=True) if letter != "I"}


def _rotation(word: dict, angle: TensorLike) -> Operator:
    if not word:
        return qml.GlobalPhase(angle / 2)
    return qml.PauliRot(angle, "".join(word.values()), wires=list(word))


def _is_symbolic(step: Operator) -> bool:
    values = [*step.data, getattr(step, "z", 0)]
    return any(np.asarray(qml.math.unwrap([value])[0]).dtype == object for value in values)


def _from_matrix(step: Operator, advice: str) -> list[Operator]:
    """`advice` is for an operation whose matrix is unknown or too large."""
    if not step.has_matrix or len(step.wires) > _WIDEST_MATRIX or _is_symbolic(step):
        raise ValueError(advice)
    return parts(qml.QubitUnitary(np.asarray(step.matrix(), complex), step.wires))


def _check_unitary(step: Operator) -> None:
    """PennyLane does not, and then decomposes some other matrix."""
    matrix = np.asarray(step.data[0], complex)
    if not np.allclose(matrix @ matrix.conj().mT, np.eye(matrix.shape[-1]), atol=1e-6):
        raise ValueError("its matrix is not unitary.")


def _exponential(step: qml.ops.Exp) -> list[Operator]:
    exponent, sentence = scalar(step.coeff), step.base.pauli_rep
    if sentence is not None and all_commute(sentence):
        # exp(c P) is a rotation by 2ic, which must be real.
        angles = [exponent * (2j * scalar(weight)) for weight in sentence.values()]
        if not any(isinstance(a, Imaginary) or getattr(a, "imag", 0) for a in angles):
            return [_rotation(dict(w), a) for w, a in zip(sentence, angles, strict=True)]
    return _from_matrix(
        step,
        "it is not the evolution of Pauli words that commute. To import Trotter steps, use "
        "`qml.TrotterProduct`.",
    )


def _power(step: qml.ops.Pow) -> list[Operator]:
    """A fractional power is the matrix's principal one, which PennyLane's rules need not give."""
    exponent = scalar(step.z)
    if isinstance(exponent, int | float) and exponent == int(exponent):
        if (word := rotation_word(step.base)) is not None:
            return [_rotation(word, exponent * step.base.data[0])]
        return [step.base if exponent > 0 else qml.adjoint(step.base)] * abs(int(exponent))
    return _from_matrix(
        step,
        f"a fractional power needs a matrix of constants, on at most {_WIDEST_MATRIX} wires. "
        "Multiply the angles instead.",
    )


def _adjoint(base: Operator) -> list[Operator]:
    if (word := rotation_word(base)) is not None:
        return [_rotation(word, -base.data[0])]
    if base.has_adjoint and type(base) in _ELEMENTARY:
        return [base.adjoint()]
    return [qml.adjoint(part) for part in reversed(parts(base))]


def _needs_own_control(step: qml.ops.Controlled) -> bool:
    """PennyLane's rules hold for named gates such as CRot, and for a fixed gate on one wire."""
    base = step.base
    composite = isinstance(base, qml.ops.SymbolicOp | qml.ops.CompositeOp)
    fixed_on_one_wire = len(base.wires) == 1 and not base.data and not composite
    return type(step) in (qml.ops.Controlled, qml.ops.ControlledOp) and not fixed_on_one_wire


def _controlled(base: Operator, controls: list, values: list[bool]) -> list[Operator]:
    if not all(values):
        flips = [qml.X(wire) for wire, value in zip(controls, values, strict=True) if not value]
        return [*flips, qml.ctrl(base, controls), *flips]
    if isinstance(base, qml.GlobalPhase):
        shift = qml.PhaseShift(-base.data[0], controls[-1])
        return [qml.ctrl(shift, controls[:-1]) if controls[:-1] else shift]
    if word := rotation_word(base):
        # Between two flips, the second half of the rotation adds to the first, or else undoes it.
        wire, letter = next(iter(word.items()))
        flip = qml.ctrl(qml.Z(wire) if letter == "X" else qml.X(wire), controls)
        half = base.data[0] / 2
        return [_rotation(word, half), flip, _rotation(word, -half), flip]
    return [qml.ctrl(part, controls) for part in parts(base)]
