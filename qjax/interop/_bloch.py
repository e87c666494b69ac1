"""The projected kernel's Bloch vectors, measured on a backend in three circuits a sample."""

from typing import Any

import numpy as np
from jax import Array
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import ParameterVector

from qjax.circuits import Params, subcircuit
from qjax.kernels import ProjectedKernel, bloch_qubits
from qjax.simulator import States, check_table

from ._binding import gate_angles, parameter_values
from ._device import Cost, Device
from ._to_qiskit import with_angles

# The angles of RZ and then RY that turn X, Y and Z into Z.
_SETTINGS = -np.pi / 2 * np.array([[0, 1], [1, 1], [0, 0]])


def measure_bloch_vectors(
    kernel: ProjectedKernel,
    params: Params,
    x: Any,
    backend: Any,
    *,
    shots: int = 1024,
    key: Array | None = None,
) -> np.ndarray:
    """(N, terms, 3) estimates of X, Y and Z, for `qjax.bloch_gram`; `shots` for each setting.

    Only the terms' light cones run. `key` seeds a local backend.
    """
    circuit, values = _experiment(kernel, params, x)
    bits = Device.of(backend).sample(circuit, shots, values=values, key=key)
    return (1 - 2 * bits.mean(axis=1)).reshape(-1, 3, kernel.n_terms).swapaxes(1, 2)


def bloch_cost(
    kernel: ProjectedKernel, params: Params, x: Any, backend: Any, *, shots: int = 1024
) -> Cost:
    """What `measure_bloch_vectors` would submit."""
    circuit, values = _experiment(kernel, params, x)
    return Device.of(backend).cost(circuit, shots, n_rows=len(values))


def _experiment(
    kernel: ProjectedKernel, params: Params, x: Any
) -> tuple[QuantumCircuit, np.ndarray]:
    """One circuit, so that it is transpiled once, and its angles for each sample and setting."""
    measured = bloch_qubits(kernel)
    if len(set(measured)) < len(measured):
        raise ValueError(f"A backend measures each qubit once, but the terms are {measured}.")
    if isinstance(x, States):
        raise ValueError("A backend takes classical rows; `qjax.States` are simulator-only.")
    x = np.asarray(check_table(x, kernel.n_features), float)
    part = subcircuit(kernel.circuit, kernel.cones)
    every = gate_angles(kernel.circuit, parameter_values(kernel.circuit, params) | {"column": x.T})
    angles = [every[position] for position in part.gates]
    varying = {at: angle for at, angle in enumerate(angles) if np.ndim(angle)}
    *symbols, azimuth, polar = ParameterVector("angle", len(varying) + 2)
    for at, symbol in zip(varying, symbols, strict=True):
        angles[at] = symbol

    circuit, qubits = with_angles(part.circuit, angles), list(map(part.qubits.index, measured))
    circuit.rz(azimuth, qubits)
    circuit.ry(polar, qubits)
    circuit.add_register(ClassicalRegister(len(qubits), "terms"))
    circuit.measure(qubits, circuit.clbits)
    of_samples = (np.repeat(angle, 3) for angle in varying.values())
    return circuit, np.column_stack([*of_samples, np.tile(_SETTINGS, (len(x), 1))])
