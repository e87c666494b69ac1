"""Find angles that the working precision cannot give, before they become wrong numbers."""

from functools import lru_cache
from typing import Any

import numpy as np

from qjax._checks import as_real, is_traced
from qjax._numerics import real_dtype
from qjax.circuits import Circuit, Params

from ._angle_table import AngleTable
from ._inputs import QuantumRows
from .states._states import States

# Rounding the data may move an angle by this many radians. In float32, that starts near 2e4.
_MOST_LOST = 1e-3
_FLOATS_AT_ONCE = 1 << 22
_DEFINED_EVERYWHERE = {"+", "*", "constant", "parameter", "scale", "column"}


@lru_cache(maxsize=16)
def _angles(circuit: Circuit, with_params: bool) -> tuple[list[int], AngleTable, bool]:
    """The gates that can be checked, their angles, and whether all those are polynomials."""
    found = {
        position: gate.angle
        for position, gate in enumerate(circuit.gates)
        if gate.angle and gate.angle.op not in ("constant", "parameter")
        if with_params or not (gate.indices("parameter") or gate.indices("scale"))
    }
    table = AngleTable(list(found.values()))
    used = {node.op for form in table.forms for node in form.nodes()}
    return list(found), table, used <= _DEFINED_EVERYWHERE


def check_angles(circuit: Circuit, params: Params, x: Any, name: str = "x") -> None:
    """`x` is as the user gave it, and has passed its other checks. Traced values pass."""
    x = np.zeros((1, 0)) if isinstance(x, States | QuantumRows) else x
    if is_traced(x):
        return
    known = not is_traced(params)
    positions, table, polynomial = _angles(circuit, known)
    if not positions:
        return
    values = {key: np.asarray(params[key] if known else (), float) for key in ("angles", "scales")}
    x, precision = np.asarray(as_real(name, x)), np.finfo(real_dtype())
    with np.errstate(all="ignore"):
        if polynomial:
            largest = np.maximum(x.max(axis=0), -x.min(axis=0).astype(float))[:, None]
            if table.bound(values, largest).max() * precision.eps < _MOST_LOST / 4:
                return
        step = max(_FLOATS_AT_ONCE // len(positions), 1)
        for start in range(0, len(x), step):
            given = x[start : start + step].T.astype(float)
            exact = table.on_host(values, given)
            rounded = table.on_host(values, given.astype(precision.dtype).astype(float))
            undefined = ~(np.maximum(abs(exact), abs(rounded)) <= precision.max)
            for row, at in np.argwhere((undefined | (abs(exact - rounded) > _MOST_LOST)).T)[:1]:
                gate = circuit.gates[positions[at]]
                cells = [
                    f"column {c} is {given[c, row]:.10g}" for c in sorted({*gate.indices("column")})
                ]
                where = (
                    f"In row {start + row} of `{name}`, {' and '.join(cells)}, so the"
                    if cells
                    else "The"
                )
                problem = (
                    "is not a finite number."
                    if undefined[at, row]
                    else f"is {exact[at, row]:.6g}, which {precision.dtype} would move by "
                    f"{abs(exact - rounded)[at, row]:.2g} radians. Rescale the data, or "
                    "enable float64."
                )
                raise ValueError(
                    f"{where} angle {gate.angle} of gate {positions[at]} ({gate.name} on "
                    f"{list(gate.wires)}) {problem}"
                )
