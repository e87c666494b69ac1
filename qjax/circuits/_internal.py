"""What qjax's other packages take from this one. None of it is public."""

from ._circuit import check_circuit
from ._cones import SubCircuit, gate_cone, subcircuit
from ._gates import FROM_Z, TO_Z, pauli_matrix

__all__ = [
    "FROM_Z",
    "TO_Z",
    "SubCircuit",
    "check_circuit",
    "gate_cone",
    "pauli_matrix",
    "subcircuit",
]
