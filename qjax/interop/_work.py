"""One job, before it is sent."""

from dataclasses import dataclass

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, qasm3

REGISTER = "bits"


@dataclass(frozen=True, eq=False)
class Work:
    circuit: QuantumCircuit  # as the caller gave it
    native: QuantumCircuit  # in the device's gates, with one classical register
    values: np.ndarray  # (rows, native's parameters)
    shots: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.values), self.shots, self.native.num_clbits

    def request(self, backend_name: str) -> str:
        """What names it in the journal. A new calibration may move `native` to other qubits."""
        text = qasm3.dumps(self.circuit)
        return repr((backend_name, self.shots, text, self.values.tobytes().hex()))


def with_one_register(circuit: QuantumCircuit) -> QuantumCircuit:
    """Results come back by register, so this makes their bit i the circuit's classical bit i."""
    joined = QuantumCircuit(circuit.num_qubits)
    joined.add_register(ClassicalRegister(circuit.num_clbits, REGISTER))
    return joined.compose(circuit, copy=False)
