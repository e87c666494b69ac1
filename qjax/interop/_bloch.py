"""The projected kernel's Bloch vectors, measured on a backend in three settings a sample."""

import numpy as np
from jax import Array
from numpy.typing import ArrayLike
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import ParameterVector

from qjax.circuits import Circuit, Cone, Params, light_cone
from qjax.circuits._internal import subcircuit
from qjax.kernels import ProjectedKernel
from qjax.kernels._internal import bloch_qubits
from qjax.simulator import States
from qjax.simulator._internal import check_table

from ._binding import gate_angles, parameter_values
from ._cost import Cost
from ._device import Backend, Device
from ._to_qiskit import with_angles

# The angles of RZ and then RY that turn X, Y and Z into Z.
_SETTINGS = -np.pi / 2 * np.array([[0, 1], [1, 1], [0, 0]])
# A noisy simulation of n qubits holds 4^n numbers. Up to the first width, a local backend runs
# the very circuit that a real one would. Wider work is cut to the second, where it is quickest.
_WIDEST_SIMULATED, _SIMULATED_PART = 10, 6

Experiment = tuple[QuantumCircuit, np.ndarray]


def measure_bloch_vectors(
    kernel: ProjectedKernel,
    params: Params,
    x: ArrayLike,
    backend: Backend,
    *,
    shots: int = 1024,
    key: Array | None = None,
    progress: bool = True,
) -> np.ndarray:
    """Estimate each term's Bloch vector from shots, for `qjax.bloch_gram`.

    Only the terms' light cones run: all in one circuit, or in several narrower ones where one is
    too wide for the device or for its local simulation.

    Args:
        kernel: a projected kernel whose terms are single qubits.
        params: the kernel's parameters.
        x: (N, columns) rows.
        backend: a `Device`, a Qiskit backend or a name.
        shots: for each of the settings X, Y and Z.
        key: seeds a local backend.
        progress: show a bar of the jobs, on a terminal or in a notebook.

    Returns:
        (N, terms, 3) estimates of X, Y and Z.
    """
    device = Device.of(backend)
    experiments = _experiments(kernel, params, x, device)
    results = device.sample_each(experiments.values(), shots, key=key, progress=progress)
    means = {
        qubit: 1 - 2 * bits[:, :, place].mean(axis=1).reshape(-1, 3)
        for qubits, bits in zip(experiments, results, strict=True)
        for place, qubit in enumerate(qubits)
    }
    return np.stack([means[qubit] for qubit in bloch_qubits(kernel)], axis=1)


def bloch_cost(
    kernel: ProjectedKernel, params: Params, x: ArrayLike, backend: Backend, *, shots: int = 1024
) -> Cost:
    """Count what `measure_bloch_vectors` would submit, and submit nothing.

    Args:
        kernel, params, x, backend, shots: as for `measure_bloch_vectors`.

    Returns:
        The `Cost`.
    """
    device = Device.of(backend)
    costs = [
        device.cost(circuit, shots, n_rows=len(values))
        for circuit, values in _experiments(kernel, params, x, device).values()
    ]
    return Cost(
        jobs=sum(cost.jobs for cost in costs),
        circuits=sum(cost.circuits for cost in costs),
        shots=sum(cost.shots for cost in costs),
        two_qubit_gates=max(cost.two_qubit_gates for cost in costs),
    )


def _experiments(
    kernel: ProjectedKernel, params: Params, x: ArrayLike, device: Device
) -> dict[tuple[int, ...], Experiment]:
    """For each group of measured qubits, its circuit and that circuit's values."""
    measured, circuit = bloch_qubits(kernel), kernel.circuit
    if len(set(measured)) < len(measured):
        raise ValueError(f"A backend measures each qubit once, but the terms are {measured}.")
    if isinstance(x, States):
        raise ValueError("A backend takes classical rows; `qjax.States` are simulator-only.")
    x = np.asarray(check_table(x, kernel.n_features), float)
    kernel.check_params(params)
    # A noisy kernel's own rates stay behind: the backend supplies the noise.
    own = {name: params[name] for name in ("angles", "scales") if name in params}
    angles = gate_angles(circuit, parameter_values(circuit, own) | {"column": x.T})
    groups = _groups([light_cone(circuit, qubit) for qubit in measured], device)
    return {
        tuple(cone.wires[0] for cone in cones): _experiment(circuit, cones, angles, len(x))
        for cones in groups
    }


def _groups(cones: list[Cone], device: Device) -> list[list[Cone]]:
    """Each cone joins the first group that then still fits, or that it does not widen."""
    widest = device.n_qubits
    together = len({qubit for cone in cones for qubit in cone})
    if not device.is_real and together > _WIDEST_SIMULATED:
        widest = min(widest, _SIMULATED_PART)
    groups: list[tuple[set[int], list[Cone]]] = []
    for cone in cones:
        for qubits, members in groups:
            if len(qubits.union(cone)) <= max(widest, len(qubits), cone.width):
                qubits.update(cone)
                members.append(cone)
                break
        else:
            groups.append((set(cone), [cone]))
    return [members for _, members in groups]


def _experiment(
    whole: Circuit, cones: list[Cone], every_angle: list[np.ndarray | float | None], n_rows: int
) -> Experiment:
    """One circuit, so that it is transpiled once, and its angles for each sample and setting."""
    part = subcircuit(whole, cones)
    angles = [every_angle[position] for position in part.gates]
    varying = {at: angle for at, angle in enumerate(angles) if isinstance(angle, np.ndarray)}
    *symbols, azimuth, polar = ParameterVector("angle", len(varying) + 2)
    for at, symbol in zip(varying, symbols, strict=True):
        angles[at] = symbol

    circuit = with_angles(part.circuit, angles)
    qubits = [part.qubits.index(cone.wires[0]) for cone in cones]
    circuit.rz(azimuth, qubits)
    circuit.ry(polar, qubits)
    circuit.add_register(ClassicalRegister(len(qubits), "terms"))
    circuit.measure(qubits, circuit.clbits)
    of_samples = (np.repeat(angle, 3) for angle in varying.values())
    return circuit, np.column_stack([*of_samples, np.tile(_SETTINGS, (n_rows, 1))])
