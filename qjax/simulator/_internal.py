"""What qjax's other packages take from this one. None of it is public."""

from ._angle_checks import check_angles
from ._choice import expectation_route, fisher_route, for_many_calls, overlap_route, pair_cost
from ._fidelities import as_dense, fidelities, state_embedding
from ._inputs import ConeEstimates, ConeStates, Rows, as_pure_states, as_rows, as_table, check_table
from ._memory import check_fits, rows_per_tile
from ._route import Cost, Route, TooWideError
from ._simulate import count_rows, expectation_cost, on_padded_rows, pauli_expectations
from ._tiles import split_rows
from ._words import Subsystems
from .cones._fisher import planned_order
from .cones._plans import gate_cones, subsystem_cones
from .register._diagonal_layers import (
    evolve,
    index_bits,
    max_stored_qubits,
    mean_after_layers,
    quadratic_table,
    to_amplitudes,
    to_probabilities,
)
from .register._mixer_steps import MixerSteps, evolve_by_steps
from .register._sampling import sample_bits

__all__ = [
    "ConeEstimates",
    "ConeStates",
    "Cost",
    "MixerSteps",
    "Route",
    "Rows",
    "Subsystems",
    "TooWideError",
    "as_dense",
    "as_pure_states",
    "as_rows",
    "as_table",
    "check_angles",
    "check_fits",
    "check_table",
    "count_rows",
    "evolve",
    "evolve_by_steps",
    "expectation_cost",
    "expectation_route",
    "fidelities",
    "fisher_route",
    "for_many_calls",
    "gate_cones",
    "index_bits",
    "max_stored_qubits",
    "mean_after_layers",
    "on_padded_rows",
    "overlap_route",
    "pair_cost",
    "pauli_expectations",
    "planned_order",
    "quadratic_table",
    "rows_per_tile",
    "sample_bits",
    "split_rows",
    "state_embedding",
    "subsystem_cones",
    "to_amplitudes",
    "to_probabilities",
]
