"""Each gate's angle, from numbers or from another library's symbols."""

from typing import Any

import numpy as np

from qjax._checks import as_real
from qjax.circuits import Circuit, Params


def parameter_values(circuit: Circuit, params: Params) -> dict[str, Any]:
    circuit.check_params(params)  # its result is rounded to the working precision
    names = {"parameter": "angles", "scale": "scales"}
    return {kind: np.asarray(params.get(name, ()), float) for kind, name in names.items()}


def row_values(circuit: Circuit, row: Any) -> np.ndarray:
    values = np.asarray(as_real("row", () if row is None else row), float)
    if values.shape != (circuit.n_features,):
        raise ValueError(
            f"`row` must be one sample, of shape ({circuit.n_features},), got {values.shape}."
        )
    return values


def gate_angles(circuit: Circuit, leaves: dict[str, Any], library: Any = np) -> list[Any]:
    """One angle a gate, or None; `leaves` has a sequence for "column", "parameter" and "scale"."""

    def leaf(kind: str, index: Any) -> Any:
        return index if kind == "constant" else leaves[kind][index]

    with np.errstate(all="ignore"):
        angles: list[Any] = [g.angle and g.angle.evaluate(leaf, library) for g in circuit.gates]
    for gate, angle in zip(circuit.gates, angles, strict=True):
        on_host = isinstance(angle, float | np.ndarray) and np.asarray(angle).dtype.kind == "f"
        if on_host and not np.isfinite(angle).all():
            raise ValueError(f"The angle {gate.angle} is NaN or infinite for these values.")
    return angles
