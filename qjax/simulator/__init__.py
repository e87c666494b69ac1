"""Static plans for gate lists, and the jitted code that runs them."""

from ._inputs import Rows, as_rows, as_table
from ._memory import check_fits, device_bytes, on_cpu
from ._plan import Plan
from ._programs import (
    Subsystems,
    expectation_plan,
    generator_plan,
    noisy_plan,
    state_plan,
    subsystem_cones,
)
from ._simulate import pauli_expectations, reduced_states, statevector
from ._states import States
from ._tiles import split_rows

__all__ = [
    "Plan",
    "Rows",
    "States",
    "Subsystems",
    "as_rows",
    "as_table",
    "check_fits",
    "device_bytes",
    "expectation_plan",
    "generator_plan",
    "noisy_plan",
    "on_cpu",
    "pauli_expectations",
    "reduced_states",
    "split_rows",
    "state_plan",
    "statevector",
    "subsystem_cones",
]
