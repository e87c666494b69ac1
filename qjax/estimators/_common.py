"""What the kernel estimators share: their kernel and their seed."""

from typing import Any

import jax
from jax import Array
from sklearn.utils import check_random_state

from qjax._checks import check_choice, check_count
from qjax.circuits import Circuit, brickwork
from qjax.kernels import KERNELS, Kernel, ProjectedKernel

# A brickwork this shallow has a bond of 4 on an open chain, so its overlaps are cheap at any width.
_DEEPEST_WIDE_FIDELITY = 4
_PACKED_FIDELITY_QUBITS = 8


def as_key(random_state: Any) -> Array:
    return jax.random.key(check_random_state(random_state).randint(2**31 - 1))


def as_kernel(kernel: Any, n_columns: int, depth: int, block: str | Circuit) -> Kernel:
    """A name gets a brickwork circuit with a qubit for each column, unless that is too costly."""
    if isinstance(kernel, Circuit):
        return ProjectedKernel(kernel)
    if isinstance(kernel, Kernel):
        return kernel
    check_choice("kernel", kernel, KERNELS)
    depth, n_qubits, ring = check_count("depth", depth), n_columns, True
    if kernel == "fidelity" and n_columns > _PACKED_FIDELITY_QUBITS:
        in_a_block = sum(len(gate.wires) == 2 for gate in brickwork(2, 1, block=block).gates)
        ring = depth * in_a_block > _DEEPEST_WIDE_FIDELITY
        n_qubits = _PACKED_FIDELITY_QUBITS if ring else n_columns
    return KERNELS[kernel](brickwork(n_qubits, depth, n_features=n_columns, ring=ring, block=block))
