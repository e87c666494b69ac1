"""What qjax's other packages take from this one. None of it is public."""

from ._circuit import check_circuit
from ._cones import SubCircuit, gate_cone, subcircuit
from ._gates import pauli_matrix

__all__ = ["SubCircuit", "check_circuit", "gate_cone", "pauli_matrix", "subcircuit"]
