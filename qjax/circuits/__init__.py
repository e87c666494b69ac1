"""Gates, circuits and light cones: structure only, no simulation."""

from ._angles import FUNCTIONS, Angle, column, parameter, scale
from ._brickwork import BLOCKS, brickwork
from ._circuit import Circuit, Params
from ._cones import Cone, light_cone
from ._gates import GATES, Gate, GateKind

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
    "brickwork",
    "column",
    "light_cone",
    "parameter",
    "scale",
]
