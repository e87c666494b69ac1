"""Static plans for gate lists, and the jitted code that runs them."""

from ._inputs import Rows, as_rows, as_table, check_table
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
from .register._diagonal_layers import (
    evolve,
    index_bits,
    max_stored_qubits,
    quadratic_table,
    to_amplitudes,
    to_probabilities,
)
from .register._sampling import sample_bits

__all__ = [
    "Plan",
    "Rows",
    "States",
    "Subsystems",
    "as_rows",
    "as_table",
    "check_fits",
    "check_table",
    "device_bytes",
    "evolve",
    "expectation_plan",
    "generator_plan",
    "index_bits",
    "max_stored_qubits",
    "noisy_plan",
    "on_cpu",
    "pauli_expectations",
    "quadratic_table",
    "reduced_states",
    "sample_bits",
    "split_rows",
    "state_plan",
    "statevector",
    "subsystem_cones",
    "to_amplitudes",
    "to_probabilities",
]
