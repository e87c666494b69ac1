"""Rotation angles, as expressions of constants, parameters, input scales and data columns."""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from qjax._checks import check_choice, check_count

OPERATORS = {"+": operator.add, "*": operator.mul, "/": operator.truediv, "**": operator.pow}
FUNCTIONS = ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log", "abs", "sign", "tanh")
LEAVES = ("constant", "parameter", "scale", "column")


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Angle:
    """An expression built from `column`, `parameter`, `scale` and numbers.

    >>> 2 * qjax.column(0).apply("arccos") + qjax.parameter(3)
    ((2.0 * arccos(column(0))) + parameter(3))
    """

    op: str  # a leaf kind, an operator or a function
    args: tuple[Any, ...]  # a leaf's value or index; otherwise the operands

    def __post_init__(self) -> None:
        if self.op not in LEAVES and self.op not in OPERATORS:
            check_choice("function", self.op, FUNCTIONS)

    @staticmethod
    def of(value: Any) -> Angle:
        """`value`, which is an angle or a number, as an angle."""
        if isinstance(value, Angle):
            return value
        number = value.item() if getattr(value, "shape", None) == () else value
        if not isinstance(number, Real) or not math.isfinite(number):
            raise ValueError(f"An angle must be a finite number or an expression, got {value!r}.")
        return Angle("constant", (float(number),))

    def apply(self, function: str) -> Angle:
        """A NumPy function of this angle, by name, such as "arccos"."""
        return Angle(function, (self,))

    def nodes(self) -> list[Angle]:
        """Every part of the expression, each after its operands.

        All methods go through this list. A long sum is a deep tree, too deep for recursion.
        """
        found, waiting = [], [self]
        while waiting:
            found.append(node := waiting.pop())
            if node.op not in LEAVES:
                waiting += node.args
        return found[::-1]

    def fold[T](self, leaf: Callable[[Angle], T], combine: Callable[[str, tuple[T, ...]], T]) -> T:
        """Work upwards from `leaf(node)`, with `combine(operator or function, operands)`."""
        values: list[T] = []
        for node in self.nodes():
            if node.op in LEAVES:
                values.append(leaf(node))
            else:
                first = len(values) - len(node.args)
                values[first:] = [combine(node.op, tuple(values[first:]))]
        return values[0]

    def leaves(self) -> list[Angle]:
        return [node for node in self.nodes() if node.op in LEAVES]

    def indices(self, kind: str) -> list[int]:
        """The indices of the "parameter", "scale" or "column" leaves."""
        return [leaf.args[0] for leaf in self.leaves() if leaf.op == kind]

    def replace_leaves(self, replace: Callable[[Angle], Angle]) -> Angle:
        return self.fold(replace, Angle)

    def renumbered(self, new_index: Mapping[str, Any]) -> Angle:
        """Look up each index of the given leaf kinds in `new_index[kind]`."""
        return self.replace_leaves(
            lambda leaf: (
                Angle(leaf.op, (new_index[leaf.op][leaf.args[0]],))
                if leaf.op in new_index
                else leaf
            )
        )

    def evaluate(self, leaf_value: Callable[[str, Any], Any], library: Any) -> Any:
        """The value, with leaves from `leaf_value(kind, index)` and functions from `library`."""
        return self.fold(
            lambda leaf: leaf_value(leaf.op, leaf.args[0]),
            lambda op, operands: (OPERATORS.get(op) or getattr(library, op))(*operands),
        )

    def _postfix(self) -> tuple[tuple[str, Any], ...]:
        """Each node's name, with a leaf's value or else the number of operands."""
        return tuple((n.op, n.args[0] if n.op in LEAVES else len(n.args)) for n in self.nodes())

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Angle) and self._postfix() == other._postfix())

    def __hash__(self) -> int:
        return hash(self._postfix())

    def __reduce__(self) -> tuple:
        return _from_postfix, (self._postfix(),)

    def __add__(self, other: Angle | float) -> Angle:
        return Angle("+", (self, Angle.of(other)))

    def __mul__(self, other: Angle | float) -> Angle:
        return Angle("*", (self, Angle.of(other)))

    def __truediv__(self, other: Angle | float) -> Angle:
        return Angle("/", (self, Angle.of(other)))

    def __pow__(self, other: Angle | float) -> Angle:
        return Angle("**", (self, Angle.of(other)))

    def __neg__(self) -> Angle:
        return -1 * self

    def __sub__(self, other: Angle | float) -> Angle:
        return self + -other

    def __radd__(self, other: float) -> Angle:
        return Angle.of(other) + self

    def __rsub__(self, other: float) -> Angle:
        return Angle.of(other) - self

    def __rmul__(self, other: float) -> Angle:
        return Angle.of(other) * self

    def __rtruediv__(self, other: float) -> Angle:
        return Angle.of(other) / self

    def __rpow__(self, other: float) -> Angle:
        return Angle.of(other) ** self

    def __repr__(self) -> str:
        return self.fold(
            lambda leaf: (
                repr(leaf.args[0]) if leaf.op == "constant" else f"{leaf.op}({leaf.args[0]})"
            ),
            lambda op, parts: (
                f"({f' {op} '.join(parts)})" if op in OPERATORS else f"{op}({parts[0]})"
            ),
        )


def _from_postfix(items: tuple[tuple[str, Any], ...]) -> Angle:
    stack: list[Angle] = []
    for op, value in items:
        if op in LEAVES:
            stack.append(Angle(op, (value,)))
        else:
            stack[-value:] = [Angle(op, tuple(stack[-value:]))]
    return stack[0]


def column(index: int) -> Angle:
    """The data's column `index`, counted from 0."""
    return Angle("column", (check_count("index", index, 0),))


def parameter(index: int) -> Angle:
    """The trainable angle `params["angles"][index]`."""
    return Angle("parameter", (check_count("index", index, 0),))


def scale(index: int) -> Angle:
    """The input scale `params["scales"][index]`, to multiply a column by."""
    return Angle("scale", (check_count("index", index, 0),))
