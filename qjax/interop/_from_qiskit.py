"""Import from Qiskit."""

import operator
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, TypeAlias

import sympy
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterExpression, ParameterVector

from qjax.circuits import FUNCTIONS, GATES, Angle, Circuit, Gate, column, parameter, scale

from ._rewrite import fuse_zz

Role: TypeAlias = str | Parameter | Iterable[Any]

_NO_EFFECT = ("id", "barrier", "delay", "global_phase")
_OPERATORS = {sympy.Add: operator.add, sympy.Mul: operator.mul, sympy.Pow: operator.pow}
_NUMPY_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "Abs": "abs"}


def from_qiskit(
    circuit: QuantumCircuit,
    *,
    data: Role | None = None,
    trained: Role | None = None,
    scales: Role = (),
) -> Circuit:
    """The same state up to a global phase, as a qjax circuit. Final measurements are dropped.

    `data` names the columns, `trained` the entries of `params["angles"]` (by default all other
    parameters), and `scales` those of `params["scales"]`. Each is a `ParameterVector`, a name
    ("x" means x[0], x[1], ... or x0, x1, ...), a circuit's `.parameters`, or a list of these or
    of parameters. A list keeps its order; otherwise number 10 comes after number 9.
    """
    if not isinstance(circuit, QuantumCircuit):
        raise TypeError(f"`circuit` must be a QuantumCircuit, got {type(circuit).__name__}.")
    present = _in_natural_order(circuit.parameters)
    if data is None and present:
        raise ValueError(
            f"Say which of the parameters {_listed(present)} are data, with `data=`; "
            "`data=[]` trains them all."
        )
    columns = _resolve("data", () if data is None else data, present)
    factors = _resolve("scales", scales, present)
    others = set(present).difference(columns, factors)
    angles = _resolve("trained", others if trained is None else trained, present)
    if unassigned := others.difference(angles):
        raise ValueError(f"Parameters {_listed(unassigned)} are neither `data` nor `trained`.")
    if twice := [p for p, count in Counter(columns + angles + factors).items() if count > 1]:
        raise ValueError(f"Parameters {_listed(twice)} are given more than once.")
    leaves = {
        symbol.name: leaf(index)
        for leaf, symbols in ((column, columns), (parameter, angles), (scale, factors))
        for index, symbol in enumerate(symbols)
    }
    if circuit.num_clbits:
        circuit = circuit.remove_final_measurements(inplace=False)
    gates = fuse_zz(_gates(circuit, range(circuit.num_qubits), leaves))
    return Circuit(circuit.num_qubits, gates, len(columns), len(angles), len(factors))


def _in_natural_order(symbols: Iterable[Parameter]) -> list[Parameter]:
    def key(symbol: Parameter) -> list[Any]:
        parts = re.split(r"(\d+)", symbol.name)
        return [int(part) if place % 2 else part for place, part in enumerate(parts)]

    return sorted(symbols, key=key)


def _listed(symbols: Iterable[Parameter]) -> str:
    names = [symbol.name for symbol in _in_natural_order(symbols)]
    return ", ".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])


def _resolve(role: str, given: Role, present: list[Parameter]) -> list[Parameter]:
    if isinstance(given, str):
        pattern = re.escape(given) + r"(\[\d+\]|_?\d+)?"
        exact = [symbol for symbol in present if symbol.name == given]
        found = exact or [symbol for symbol in present if re.fullmatch(pattern, symbol.name)]
        # A whole vector, so that an entry which no gate reads does not shift the others.
        vector = getattr(found[0], "vector", found) if found and not exact else found
        symbols = list(vector) if set(found) <= set(vector) else found
    elif isinstance(given, Parameter):
        return [given]
    elif isinstance(given, list | tuple | ParameterVector):
        symbols = [symbol for part in given for symbol in _resolve(role, part, present)]
    elif isinstance(given, Iterable):
        symbols = _in_natural_order(given)
    else:
        raise TypeError(f"`{role}` must hold Qiskit parameters or their names, got {given!r}.")
    if (symbols or isinstance(given, str)) and not set(symbols) & set(present):
        raise ValueError(
            f"`{role}` names {_listed(symbols) or repr(given)}, but the circuit's own parameters "
            f"are: {_listed(present) or 'none'}."
        )
    return symbols


def _gates(
    circuit: QuantumCircuit, wires: Sequence[int], leaves: Mapping[str, Angle]
) -> Iterator[Gate]:
    for step in circuit.data:
        on = [wires[circuit.find_bit(qubit).index] for qubit in step.qubits]
        definition = getattr(step.operation, "definition", None)
        if step.name in _NO_EFFECT and (step.is_standard_gate() or definition is None):
            continue
        if step.is_standard_gate() and step.name in GATES:
            yield Gate(step.name, on, *(_angle(value, leaves) for value in step.params))
        elif step.is_standard_gate() and step.name == "u":
            theta, phi, lam = (_angle(value, leaves) for value in step.params)
            turns = (("rz", lam), ("ry", theta), ("rz", phi))
            yield from (Gate(name, on, angle) for name, angle in turns if angle != Angle.of(0))
        elif definition is not None:
            yield from _gates(definition, on, leaves)
        else:
            raise ValueError(
                f"Cannot import {step.name!r} on qubits {on}: it is not a unitary gate with a "
                "definition."
            )


def _angle(value: Any, leaves: Mapping[str, Angle]) -> Angle:
    def convert(node: Any) -> Angle:
        if node.is_Symbol:
            return leaves[node.name]
        if node.is_number and node.is_real:
            return Angle.of(float(node))
        if node.func in _OPERATORS:
            return reduce(_OPERATORS[node.func], map(convert, node.args))
        name = type(node).__name__
        if (name := _NUMPY_NAMES.get(name, name)) not in FUNCTIONS:
            raise ValueError(f"Cannot import the angle {value}: {node} is not supported.")
        return convert(node.args[0]).apply(name)

    symbolic = isinstance(value, ParameterExpression) and value.parameters
    return convert(value.sympify()) if symbolic else Angle.of(float(value))
