"""Jobs on IBM's fake backends, with the recorded noise of only the qubits that they use.

IBM's local mode builds the whole device's noise model for each job, which takes far longer than a
small circuit does.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Instruction
from qiskit.providers import BackendV2
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

from ._direct_jobs import simulate
from ._work import Work

_WIDEST_DENSITY_MATRIX = 12  # qubits, and so 256 MiB


class FakeJobs:
    def __init__(self, backend: BackendV2) -> None:
        self.backend = backend
        self._simulators: dict[tuple[int, ...], AerSimulator] = {}

    def submit(self, work: Work, random: np.random.Generator) -> Callable[[], np.ndarray]:
        """Nothing runs until the result is called."""
        used, compact = _without_idle_qubits(work.native)
        if used not in self._simulators:
            self._simulators[used] = AerSimulator(noise_model=_noise(self.backend.target, used))
        # Aer's own choice at 10 qubits and 1,024 shots is one run a shot, which is slower.
        dense = len(used) <= _WIDEST_DENSITY_MATRIX and 2 ** len(used) <= 4 * work.shots
        method = "density_matrix" if dense else "automatic"
        work = replace(work, native=compact)
        return partial(simulate, self._simulators[used], work, random, method=method)


def _without_idle_qubits(circuit: QuantumCircuit) -> tuple[tuple[int, ...], QuantumCircuit]:
    steps = [step for step in circuit.data if step.name != "barrier"]
    used = sorted({circuit.find_bit(qubit).index for step in steps for qubit in step.qubits})
    compact = QuantumCircuit([circuit.qubits[index] for index in used], *circuit.cregs)
    for step in steps:
        compact.append(step, copy=False)
    return tuple(used), compact


def _noise(target: Target, qubits: tuple[int, ...]) -> NoiseModel:
    """Aer's model of the device, for `qubits` renumbered from 0."""
    place = {qubit: index for index, qubit in enumerate(qubits)}
    properties = target.qubit_properties and [target.qubit_properties[qubit] for qubit in qubits]
    part = Target(num_qubits=len(qubits), dt=target.dt, qubit_properties=properties)
    for name in target.operation_names:
        operation = target.operation_from_name(name)
        rates = {
            tuple(place[qubit] for qubit in on): rate
            for on, rate in target[name].items()
            if on is not None and place.keys() >= set(on)
        }
        if rates and isinstance(operation, Instruction):
            part.add_instruction(operation, rates, name=name)
    # These are all that Aer reads of a backend.
    backend = SimpleNamespace(
        version=2, target=part, dt=part.dt, operation_names=list(part.operation_names)
    )
    return NoiseModel.from_backend(backend)
