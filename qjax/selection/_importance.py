"""What the weights say about columns and qubits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jax.typing import ArrayLike

from qjax.circuits import Cone
from qjax.kernels import CircuitKernel, Kernel
from qjax.kernels._internal import as_weights, check_kernel


def cone_importance(kernel: Kernel, weights: ArrayLike) -> np.ndarray:
    """Suzuki et al.'s Eq. 14: each column's encoding gates in each cone, weighted.

    Args:
        kernel: a kernel with a circuit.
        weights: (terms,), such as `fit.weights`.

    Returns:
        (columns,), summing to 1.

    >>> kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits=6, depth=3))
    >>> qjax.cone_importance(kernel, [0, 0, 1, 0, 0, 0]) * 12
    array([1., 2., 3., 3., 2., 1.])
    """
    kernel = with_circuit(kernel)
    return _tally(kernel, weights, lambda cone: cone.encodings, kernel.n_features)


def qubit_importance(kernel: Kernel, weights: ArrayLike) -> np.ndarray:
    """For quantum data: the weight of the cones that hold each input qubit, normalised.

    Args:
        kernel: a kernel with a circuit.
        weights: (terms,). Pass `fit.shares` to rank by each term's part of the alignment.

    Returns:
        (qubits,), summing to 1.
    """
    kernel = with_circuit(kernel)
    return _tally(kernel, weights, lambda cone: cone.qubits, kernel.circuit.n_qubits)


def with_circuit(kernel: Kernel) -> CircuitKernel:
    check_kernel(kernel)
    if not isinstance(kernel, CircuitKernel):
        raise TypeError(
            f"This needs a kernel with a circuit, and {type(kernel).__name__} has none."
        )
    return kernel


def _tally(
    kernel: CircuitKernel, weights: Any, members: Callable[[Cone], tuple[int, ...]], size: int
) -> np.ndarray:
    totals = np.zeros(size)
    for cone, weight in zip(kernel.cones, np.asarray(as_weights(kernel, weights)), strict=True):
        np.add.at(totals, list(members(cone)), weight)
    return totals / totals.sum() if totals.any() else totals
