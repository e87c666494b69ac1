"""Each gate's angle, from numbers or from another library's symbols."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qjax._checks import as_real
from qjax.circuits import Angle, Circuit, Params
from qjax.circuits._internal import check_circuit


def leaf_values(
    circuit: Circuit,
    params: Params | None,
    row: ArrayLike | None,
    symbols: Callable[[str, int], Sequence[Any]],
) -> dict[str, Sequence[Any]]:
    """Numbers where they are given, and `symbols(name, count)` for the rest."""
    check_circuit(circuit)
    x = symbols("x", circuit.n_features) if row is None else row_values(circuit, row).tolist()
    if params is None:
        angles, scales = symbols("theta", circuit.n_parameters), symbols("scale", circuit.n_scales)
    else:
        angles, scales = (values.tolist() for values in parameter_values(circuit, params).values())
    return {"column": x, "parameter": angles, "scale": scales}


def parameter_values(circuit: Circuit, params: Params) -> dict[str, np.ndarray]:
    circuit.check_params(params)  # its result is rounded to the working precision
    names = {"parameter": "angles", "scale": "scales"}
    return {kind: np.asarray(params.get(name, ()), float) for kind, name in names.items()}


def row_values(circuit: Circuit, row: ArrayLike | None) -> np.ndarray:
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

    def value(angle: Angle) -> Any:
        try:
            result = angle.evaluate(leaf, library)
        except ZeroDivisionError, OverflowError:  # Python's floats, where NumPy's give infinity
            result = np.inf
        on_host = isinstance(result, float | np.ndarray) and np.asarray(result).dtype.kind == "f"
        if isinstance(result, complex) or (on_host and not np.isfinite(result).all()):
            raise ValueError(f"The angle {angle} is NaN or infinite for these values.")
        return result

    with np.errstate(all="ignore"):
        return [None if gate.angle is None else value(gate.angle) for gate in circuit.gates]
