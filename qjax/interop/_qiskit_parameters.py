"""Qiskit's parameters as columns, trained angles and scales, and its expressions as angles."""

import cmath
import operator
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Set

import numpy as np
import qiskit
from qiskit.circuit import Parameter, ParameterExpression
from qiskit.circuit.parameterexpression import OpCode
from qiskit.circuit.parametertable import ParameterView

from qjax.circuits import FUNCTIONS, Angle

type Role = str | Parameter | Iterable[Role]
type Leaves = Mapping[str, Angle]  # by the parameter's name

_OPERATORS = {
    "ADD": operator.add,
    "SUB": operator.sub,
    "MUL": operator.mul,
    "DIV": operator.truediv,
    "POW": operator.pow,
}
_NUMPY_NAMES = {"ASIN": "arcsin", "ACOS": "arccos", "ATAN": "arctan"}
_STEP_NAMES = {int(getattr(OpCode, name)): name for name in dir(OpCode) if name.isupper()}
_ZERO = Angle.of(0)


def assign_roles(
    parameters: Iterable[Parameter], data: Role | None, trained: Role | None, scales: Role
) -> tuple[list[Parameter], list[Parameter], list[Parameter]]:
    """The columns, the trained angles and the scales, each in its order."""
    present = {symbol.name: symbol for symbol in _in_natural_order(parameters)}
    if data is None and present:
        raise ValueError(
            f"Say which of the parameters {_listed(present.values())} are data, with `data=`; "
            "`data=[]` trains them all."
        )
    columns = _resolve("data", () if data is None else data, present)
    factors = _resolve("scales", scales, present)
    others = set(present.values()).difference(columns, factors)
    angles = _resolve("trained", others if trained is None else trained, present)
    if unassigned := others.difference(angles):
        raise ValueError(f"Parameters {_listed(unassigned)} are neither `data` nor `trained`.")
    if twice := [p for p, count in Counter(columns + angles + factors).items() if count > 1]:
        raise ValueError(f"Parameters {_listed(twice)} are given more than once.")
    return columns, angles, factors


def _resolve(role: str, given: Role, present: dict[str, Parameter]) -> list[Parameter]:
    """A part may hold parameters that no gate reads, so that the others keep their places."""
    symbols = _flatten(role, given, present)
    if copies := [symbol for symbol in symbols if present.get(symbol.name, symbol) != symbol]:
        raise ValueError(
            f"`{role}` holds {_listed(copies)}, which only share their names with the circuit's "
            "own parameters. Pass those, or the names."
        )
    if symbols and not any(symbol.name in present for symbol in symbols):
        raise _absent(role, _listed(symbols), present)
    return symbols


def _flatten(role: str, given: Role, present: dict[str, Parameter]) -> list[Parameter]:
    if isinstance(given, str):
        return _named(role, given, present)
    if isinstance(given, Parameter):
        return [given]
    if not isinstance(given, Iterable) or isinstance(given, Mapping):
        raise TypeError(f"`{role}` must hold Qiskit parameters or their names, got {given!r}.")
    symbols = [
        symbol
        for part in given
        for symbol in ([part] if isinstance(part, Parameter) else _resolve(role, part, present))
    ]
    # A set has no order, and a circuit's `.parameters` put w10 before w2.
    return _in_natural_order(symbols) if isinstance(given, Set | ParameterView) else symbols


def _named(role: str, name: str, present: dict[str, Parameter]) -> list[Parameter]:
    if name in present:
        return [present[name]]
    # OpenQASM has no brackets in a name, so Qiskit writes x[0] there as _x_0_.
    pattern = re.compile(rf"{re.escape(name)}(\[\d+\]|_?\d+)|_{re.escape(name)}_\d+_")
    if not (found := [symbol for key, symbol in present.items() if pattern.fullmatch(key)]):
        raise _absent(role, repr(name), present)
    vector = list(getattr(found[0], "vector", found))  # whole, with any entry that no gate reads
    return vector if set(found) <= set(vector) else found


def _absent(role: str, names: str, present: dict[str, Parameter]) -> ValueError:
    own = _listed(present.values()) or "none"
    return ValueError(f"`{role}` names {names}, but the circuit's own parameters are: {own}.")


def _in_natural_order(symbols: Iterable[Parameter]) -> list[Parameter]:
    def key(symbol: Parameter) -> list[int | str]:
        parts = re.split(r"(\d+)", symbol.name)
        return [int(part) if place % 2 else part for place, part in enumerate(parts)]

    return sorted(symbols, key=key)


def _listed(symbols: Iterable[Parameter]) -> str:
    names = [symbol.name for symbol in _in_natural_order(symbols)]
    return ", ".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])


def as_angle(value: ParameterExpression | float, leaves: Leaves) -> Angle:
    """Reads the stack program that Qiskit's QPY files hold; SymPy takes ten times as long."""
    if isinstance(value, Parameter):
        return leaves[value.name]
    if not isinstance(value, ParameterExpression):
        return Angle.of(value.real if isinstance(value, complex) and not value.imag else value)
    if not value.num_parameters:
        return as_angle(value.numeric(), leaves)
    stack: list[Angle] = []
    for step in value._qpy_replay:
        stack += (as_angle(given, leaves) for given in (step.lhs, step.rhs) if given is not None)
        name = _STEP_NAMES[int(step.op)]
        if name.removeprefix("R") in _OPERATORS:  # R is for reflected
            right, left = stack.pop(), stack.pop()
            stack.append(
                _combine(name, left, right)
                if name in _OPERATORS
                else _combine(name[1:], right, left)
            )
        elif (function := _NUMPY_NAMES.get(name, name.lower())) in FUNCTIONS:
            stack.append(stack.pop().apply(function))
        elif name != "CONJ":  # an angle is real
            raise ValueError(f"the angle {value} uses {name}, which is not supported.")
    _check_against_qiskit(stack[-1], value, leaves)
    return stack[-1]


def _check_against_qiskit(angle: Angle, value: ParameterExpression, leaves: Leaves) -> None:
    """The stack program is private, and before Qiskit 2.4 it could be wrong. So try one point."""

    def probe(kind: str, index: float) -> np.float64:
        spread_out = 0.2 + (0.618 * index + 0.1 * len(kind)) % 0.6  # where every function is real
        return np.float64(index if kind == "constant" else spread_out)

    with np.errstate(all="ignore"):
        ours = angle.evaluate(probe, np)
    point = {symbol: leaves[symbol.name].evaluate(probe, np) for symbol in value.parameters}
    if np.isfinite(ours) and not cmath.isclose(
        ours, value.bind_all(point), rel_tol=1e-6, abs_tol=1e-9
    ):
        raise ValueError(
            f"the angle {value} cannot be read from Qiskit {qiskit.__version__}. Use Qiskit 2.4 "
            "to 2.6."
        )


def _combine(name: str, left: Angle, right: Angle) -> Angle:
    """Qiskit keeps a parameter that has cancelled as `x * 0`, which would count as read."""
    if name in ("ADD", "MUL") and _ZERO in (left, right):
        return _ZERO if name == "MUL" else right if left == _ZERO else left
    return _OPERATORS[name](left, right)
