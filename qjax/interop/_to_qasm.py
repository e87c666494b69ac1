"""Export to OpenQASM 3. Qiskit writes the gates only, as it cannot read its own powers back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partialmethod

import numpy as np
from numpy.typing import ArrayLike
from qiskit import qasm3
from qiskit.circuit import Parameter

from qjax.circuits import Circuit, Params

from ._binding import gate_angles, leaf_values
from ._to_qiskit import with_angles

_LONGEST_PRODUCT = 16  # Qiskit multiplies a product out as it reads it


def to_qasm3(circuit: Circuit, params: Params | None = None, row: ArrayLike | None = None) -> str:
    """The circuit for one sample, as OpenQASM 3.

    Args:
        circuit, params, row: as for `to_qiskit`.

    Returns:
        The program's text. What stays symbolic is an `input`, such as `_x_0_` or `_theta_3_`.
    """
    inputs: list[str] = []

    def symbols(name: str, count: int) -> list[_Text]:
        names = [f"_{name}_{index}_" for index in range(count)]
        inputs.extend(names)
        return list(map(_Text, names))

    angles = gate_angles(circuit, leaf_values(circuit, params, row, symbols), _Functions())
    slots = [Parameter(f"slot{at}") if isinstance(a, _Text) else a for at, a in enumerate(angles)]
    text = re.sub(r"input .*\n", "", qasm3.dumps(with_angles(circuit, slots)))
    text = re.sub(r"\bslot(\d+)", lambda slot: str(angles[int(slot[1])]), text)
    declarations = "".join(f"input float[64] {name};\n" for name in inputs)
    return text.replace('.inc";\n', '.inc";\n' + declarations, 1)


@dataclass(frozen=True)
class _Text:
    """An expression, in brackets wherever it could be split."""

    text: str

    def __str__(self) -> str:
        return self.text

    def _join(self, sign: str, other: _Text | float, reflected: bool = False) -> _Text:
        operand = f"({other})" if str(other).startswith("-") else other
        left, right = (operand, self) if reflected else (self, operand)
        return _Text(f"({left} {sign} {right})")

    def __pow__(self, exponent: _Text | float) -> _Text:
        if isinstance(exponent, _Text) or exponent % 1 or abs(exponent) > _LONGEST_PRODUCT:
            return self._join("**", exponent)
        product = " * ".join([self.text] * int(abs(exponent))) or "1.0"
        return _Text(f"({product})" if exponent >= 0 else f"(1.0 / ({product}))")

    __add__, __radd__ = partialmethod(_join, "+"), partialmethod(_join, "+", reflected=True)
    __mul__, __rmul__ = partialmethod(_join, "*"), partialmethod(_join, "*", reflected=True)
    __truediv__ = partialmethod(_join, "/")
    __rtruediv__ = partialmethod(_join, "/", reflected=True)
    __rpow__ = partialmethod(_join, "**", reflected=True)


class _Functions:
    """NumPy's functions, for numbers and for text."""

    def __getattr__(self, name: str) -> Callable[[_Text | float], _Text | float]:
        def apply(value: _Text | float) -> _Text | float:
            if not isinstance(value, _Text):
                return float(getattr(np, name)(value))
            if name in ("abs", "sign"):
                raise ValueError(f"OpenQASM 3 has no function {name!r}. Pass `params` and `row`.")
            if name == "tanh":
                return _Text(f"(1.0 - 2.0 / (exp(2.0 * {value}) + 1.0))")
            return _Text(f"{name}({value})")

        return apply
