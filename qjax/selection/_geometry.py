"""How far a quantum kernel lies from classical ones."""

from typing import Any

import numpy as np
from scipy import linalg


def geometric_difference(classical: Any, quantum: Any, *, regularization: float = 0.01) -> float:
    """Huang et al.'s g = √‖√Q √C (C + λ)⁻² √C √Q‖, with both Gram matrices scaled to trace N."""
    classical, quantum = (_scaled(np.asarray(matrix, float)) for matrix in (classical, quantum))
    if classical.shape != quantum.shape:
        raise ValueError(f"The Gram matrices differ in shape: {classical.shape}, {quantum.shape}.")
    values, vectors = linalg.eigh(classical, driver="evd")
    values = np.maximum(values, 0)
    vectors *= np.sqrt(values) / (values + regularization)
    # This has the eigenvalues of the matrix under the norm, and needs no root of Q.
    similar, last = vectors.T @ quantum @ vectors, len(values) - 1
    return float(np.sqrt(max(linalg.eigvalsh(similar, subset_by_index=(last, last))[0], 0)))


def _scaled(matrix: np.ndarray) -> np.ndarray:
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise ValueError(f"A Gram matrix must be square, got shape {matrix.shape}.")
    return matrix / (matrix.diagonal().mean() or 1)
