"""Gates, circuits and light cones: structure only, no simulation."""

from ._angles import FUNCTIONS, Angle, column, parameter, scale
from ._brickwork import BLOCKS, brickwork
from ._circuit import Circuit, Params, check_circuit
from ._cones import Cone, SubCircuit, gate_cone, light_cone, subcircuit
from ._gates import GATES, Gate, GateKind, pauli_matrix

__all__ = [
    "BLOCKS",
    "FUNCTIONS",
    "GATES",
    "Angle",
    "Circuit",
    "Cone",
    "Gate",
    "GateKind",
    "Params",
    "SubCircuit",
    "brickwork",
    "check_circuit",
    "column",
    "gate_cone",
    "light_cone",
    "parameter",
    "pauli_matrix",
    "scale",
    "subcircuit",
]
