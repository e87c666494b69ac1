"""How far a quantum kernel lies from classical ones."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from qjax._checks import as_real


def geometric_difference(
    classical: ArrayLike, quantum: ArrayLike, *, regularization: float = 0.01
) -> float:
    """Huang et al.'s g = √‖√Q √C (C + λ)⁻² √C √Q‖, with both Gram matrices scaled to trace N.

    Args:
        classical: (N, N) the classical kernel's Gram matrix C.
        quantum: (N, N) the quantum kernel's Gram matrix Q, on the same rows.
        regularization: λ.

    Returns:
        g. The quantum kernel can have an advantage only where it is near √N. With λ > 0, g
        ignores the directions that C lacks, so it is small for any C of low rank.
    """
    if not regularization >= 0:
        raise ValueError(f"`regularization` must be at least 0, got {regularization!r}.")
    classical, quantum = _scaled("classical", classical), _scaled("quantum", quantum)
    if classical.shape != quantum.shape:
        raise ValueError(f"The Gram matrices differ in shape: {classical.shape}, {quantum.shape}.")
    values, vectors = linalg.eigh(classical, driver="evd")
    values = np.maximum(values, 0)
    vectors *= np.sqrt(values) / (values + regularization)
    # This has the eigenvalues of the matrix under the norm, and needs no root of Q.
    similar, last = vectors.T @ quantum @ vectors, len(values) - 1
    return float(np.sqrt(max(linalg.eigvalsh(similar, subset_by_index=(last, last))[0], 0)))


def _scaled(name: str, gram: ArrayLike) -> np.ndarray:
    matrix = np.asarray(as_real(name, gram), float)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise ValueError(f"`{name}` must be a square Gram matrix, got shape {matrix.shape}.")
    if np.abs(matrix - matrix.T).max() > 1e-3 * np.abs(matrix).max():  # far above float32 rounding
        raise ValueError(f"`{name}` must be symmetric: the Gram matrix of rows with themselves.")
    return matrix / (matrix.diagonal().mean() or 1)
