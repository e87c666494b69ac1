"""A circuit: a register and a list of gates."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np

from qjax._checks import as_real, check_count, check_key, check_type, check_wires
from qjax._numerics import as_working, real_dtype
from qjax._static import Static

from ._gates import Gate

# "angles" and "scales", and for a noisy kernel its rates. NumPy arrays and lists are read too.
Params = Mapping[str, jax.Array]


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Circuit(Static):
    """Gates applied in order to |0...0>.

    Args:
        n_qubits: the width.
        gates: the gates, first to last.
        n_features: the data's columns, by default one more than the highest that a gate reads.
        n_parameters: the length of `params["angles"]`, with a like default.
        n_scales: the length of `params["scales"]`, with a like default.

    >>> from qjax import Circuit, Gate, column, parameter
    >>> Circuit(2, [Gate("ry", 0, column(0)), Gate("cx", (0, 1)), Gate("rz", 1, parameter(0))])
    Circuit(2 qubits, 3 gates, 1 parameters, 0 scales, 1 columns)
    """

    n_qubits: int
    gates: tuple[Gate, ...]
    n_features: int
    n_parameters: int
    n_scales: int

    def __init__(
        self,
        n_qubits: int,
        gates: Iterable[Gate] = (),
        n_features: int | None = None,
        n_parameters: int | None = None,
        n_scales: int | None = None,
    ) -> None:
        n_qubits, gates = check_count("n_qubits", n_qubits), tuple(gates)
        used = dict.fromkeys(("column", "parameter", "scale"), 0)
        for gate in gates:
            if not isinstance(gate, Gate):
                raise TypeError(f"`gates` must hold qjax.Gate objects, got {gate!r}.")
            if max(gate.wires) >= n_qubits:
                check_wires("wires", gate.wires, n_qubits)
            for leaf in gate.angle.leaves() if gate.angle else ():
                if leaf.op in used:
                    used[leaf.op] = max(used[leaf.op], leaf.args[0] + 1)
        vars(self).update(n_qubits=n_qubits, gates=gates)
        given = {"n_features": n_features, "n_parameters": n_parameters, "n_scales": n_scales}
        for (name, count), least in zip(given.items(), used.values(), strict=True):
            vars(self)[name] = least if count is None else check_count(name, count, least)

    def init(self, key: jax.Array, *, spread: float = math.pi, scale: float = 1.0) -> Params:
        """Starting parameters.

        Args:
            key: draws the angles.
            spread: the angles are uniform within plus or minus this.
            scale: the value of every input scale.

        Returns:
            A dict of "angles", (n_parameters,), and "scales", (n_scales,).
        """
        check_key(key)
        angles = jax.random.uniform(key, (self.n_parameters,), real_dtype(), -spread, spread)
        return {"angles": angles, "scales": as_working(np.full(self.n_scales, scale))}

    def then(self, other: Circuit, wires: Iterable[int] | None = None) -> Circuit:
        """This circuit followed by another. They share columns, but not parameters.

        Args:
            other: the later circuit. Its parameters and scales are numbered after this one's.
            wires: where each of its qubits goes, by default 0, 1, ...

        Returns:
            A new circuit of this one's width.
        """
        wires = range(other.n_qubits) if wires is None else wires
        wires = check_wires("wires", wires, self.n_qubits)
        if len(wires) != other.n_qubits:
            raise ValueError(f"`wires` must name {other.n_qubits} qubits, got {wires}.")
        return Circuit(
            self.n_qubits,
            [*self.gates, *other.placed(wires, self.n_parameters, self.n_scales)],
            max(self.n_features, other.n_features),
            self.n_parameters + other.n_parameters,
            self.n_scales + other.n_scales,
        )

    def placed(self, wires: tuple[int, ...], first_parameter: int, first_scale: int) -> list[Gate]:
        """The gates as part of a larger circuit."""
        parameters = range(first_parameter, first_parameter + self.n_parameters)
        scales = range(first_scale, first_scale + self.n_scales)
        return [gate.renumbered(wires, parameter=parameters, scale=scales) for gate in self.gates]

    def without_entanglers(self) -> Circuit:
        """The circuit less its two-qubit gates. It takes the same parameters and columns."""
        gates = [gate for gate in self.gates if len(gate.wires) == 1]
        return Circuit(self.n_qubits, gates, self.n_features, self.n_parameters, self.n_scales)

    @cached_property
    def gates_on_wire(self) -> list[list[int]]:
        """For each wire, the positions of its gates."""
        positions: list[list[int]] = [[] for _ in range(self.n_qubits)]
        for position, gate in enumerate(self.gates):
            for wire in gate.wires:
                positions[wire].append(position)
        return positions

    @cached_property
    def columns_of_gate(self) -> list[list[int]]:
        return [sorted(set(gate.indices("column"))) for gate in self.gates]

    def check_params(self, params: Params, also: tuple[str, ...] = ()) -> Params:
        """The angles and scales in the working precision, if they fit this circuit.

        Any other key is refused, unless the caller reads it and names it in `also`.
        """
        if not isinstance(params, Mapping):
            raise TypeError(
                '`params` must be a dict of "angles" and "scales", as `init(key)` or `fit.params`; '
                f"got {type(params).__name__}."
            )
        for name in params:
            if name not in (known := ("angles", "scales", *also)):
                raise ValueError(
                    f"`params` has the key {name!r}, which nothing here reads. The known keys are "
                    f"{', '.join(map(repr, known))}."
                )
        checked = {}
        for name, count in (("angles", self.n_parameters), ("scales", self.n_scales)):
            values = as_real(f"params[{name!r}]", params.get(name, ()))
            if values.shape != (count,):
                raise ValueError(
                    f"`params[{name!r}]` must have shape ({count},), got {values.shape}."
                )
            checked[name] = as_working(values)
        return checked

    def __repr__(self) -> str:
        return (
            f"Circuit({self.n_qubits} qubits, {len(self.gates)} gates, {self.n_parameters} "
            f"parameters, {self.n_scales} scales, {self.n_features} columns)"
        )


def check_circuit(circuit: Any) -> None:
    check_type("circuit", circuit, Circuit, "kernel.circuit")
