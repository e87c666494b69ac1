"""What the kernel estimators share: their kernel and their seed."""

from typing import Any

import jax
from jax import Array
from sklearn.utils import check_random_state

from qjax._checks import check_choice, check_count
from qjax.circuits import Circuit, brickwork
from qjax.kernels import KERNELS, Kernel, ProjectedKernel

_MOST_FIDELITY_QUBITS = 8


def as_key(random_state: Any) -> Array:
    return jax.random.key(check_random_state(random_state).randint(2**31 - 1))


def as_kernel(kernel: Any, n_columns: int, depth: int, block: str | Circuit) -> Kernel:
    """A name gets a brickwork circuit with a qubit for each column; the fidelity kernel packs."""
    if isinstance(kernel, Circuit):
        return ProjectedKernel(kernel)
    if isinstance(kernel, Kernel):
        return kernel
    check_choice("kernel", kernel, KERNELS)
    n_qubits = min(n_columns, _MOST_FIDELITY_QUBITS) if kernel == "fidelity" else n_columns
    depth = check_count("depth", depth)
    return KERNELS[kernel](brickwork(n_qubits, depth, n_features=n_columns, block=block))
