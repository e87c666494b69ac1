"""Stand-ins for numbers, which record the arithmetic that a PennyLane function does on them."""

import operator
from collections.abc import Callable
from typing import Any, NoReturn

import autoray
import numpy as np

from qjax.circuits import FUNCTIONS, Angle


class Symbol:
    """On an array of objects, NumPy computes `sin` and the like by the method of that name."""

    def __init__(self, angle: Angle) -> None:
        self.angle = angle

    def __neg__(self) -> "Symbol":
        return Symbol(-self.angle)

    def __abs__(self) -> "Symbol":
        return Symbol(self.angle.apply("abs"))

    def sqrt(self) -> "Symbol":
        return Symbol(self.angle**0.5)

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError(f"it needs the value of {self.angle}, as a branch or `float` does")

    __bool__ = __float__ = __int__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __eq__ = __ne__ = _refuse  # by identity, `if x == 0` would silently take one branch
    __hash__ = object.__hash__


def as_angle(value: Any) -> Angle:
    value = value.item() if getattr(value, "shape", None) == () else value
    return value.angle if isinstance(value, Symbol) else Angle.of(value)


def _binary(combine: Callable, reflected: bool) -> Callable:
    def method(self: Symbol, other: Any) -> Any:
        if np.ndim(other):
            return NotImplemented
        operands = self.angle, as_angle(other)
        return Symbol(combine(*(operands[::-1] if reflected else operands)))

    return method


for _name in ("add", "sub", "mul", "truediv", "pow"):
    setattr(Symbol, f"__{_name}__", _binary(getattr(operator, _name), reflected=False))
    setattr(Symbol, f"__r{_name}__", _binary(getattr(operator, _name), reflected=True))
for _name in FUNCTIONS:
    setattr(Symbol, _name, lambda self, name=_name: Symbol(self.angle.apply(name)))
autoray.register_backend(Symbol, "numpy")  # how `qml.math` picks a library
