"""Stand-ins for numbers, which record the arithmetic that a PennyLane function does on them."""

import operator
from collections.abc import Callable
from numbers import Number
from typing import Any, NoReturn

import autoray

from qjax.circuits import FUNCTIONS, Angle


class Symbol:
    """On an array of objects, NumPy computes `sin` and the like by the method of that name."""

    def __init__(self, angle: Angle) -> None:
        self.angle = angle

    def __neg__(self) -> Symbol:
        return Symbol(-self.angle)

    def __abs__(self) -> Symbol:
        return Symbol(self.angle.apply("abs"))

    def sqrt(self) -> Symbol:
        return Symbol(self.angle**0.5)

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(f"it needs the value of {self.angle}, as a branch or `float` does")

    def __repr__(self) -> str:
        return repr(self.angle)

    __bool__ = __float__ = __int__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __eq__ = __ne__ = _refuse  # by identity, `if x == 0` would silently take one branch
    __hash__ = object.__hash__


class Imaginary:
    """i times a symbol: the exponent in `qml.exp` and `qml.evolve`."""

    def __init__(self, imag: Any) -> None:
        self.imag = imag

    def __neg__(self) -> Imaginary:
        return Imaginary(-self.imag)

    def __mul__(self, other: Symbol | complex) -> Imaginary | Symbol:
        product = self.imag * other
        return -product.imag if isinstance(product, Imaginary) else Imaginary(product)

    def __truediv__(self, other: Symbol | float) -> Imaginary:
        return Imaginary(self.imag / other)

    def __repr__(self) -> str:
        return f"1j * {self.imag}"

    __rmul__ = __mul__


def scalar(value: Any) -> Any:
    """The number or symbol in an array with no axes, from any library."""
    return value.item() if getattr(value, "shape", None) == () else value


def as_angle(value: Any) -> Angle:
    value = scalar(value)
    if isinstance(value, Symbol):
        return value.angle
    return Angle.of(value.real if isinstance(value, complex) and not value.imag else value)


def _binary(combine: Callable[[Angle, Angle], Angle], reflected: bool) -> Callable:
    def method(self: Symbol, other: Any) -> Any:
        if not isinstance(other := scalar(other), Symbol | Number):
            return NotImplemented
        if combine is operator.mul and isinstance(other, complex) and other.imag and not other.real:
            return Imaginary(Symbol(self.angle * other.imag))
        operands = self.angle, as_angle(other)
        return Symbol(combine(*(operands[::-1] if reflected else operands)))

    return method


for _name in ("add", "sub", "mul", "truediv", "pow"):
    setattr(Symbol, f"__{_name}__", _binary(getattr(operator, _name), reflected=False))
    setattr(Symbol, f"__r{_name}__", _binary(getattr(operator, _name), reflected=True))
for _name in FUNCTIONS:
    setattr(Symbol, _name, lambda self, name=_name: Symbol(self.angle.apply(name)))
for _kind in (Symbol, Imaginary):
    autoray.register_backend(_kind, "numpy")  # how `qml.math` picks a library
