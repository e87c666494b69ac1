"""What the kernel estimators share: their kernel, their seed, and their folds."""

from typing import Any

import jax
import numpy as np
from jax import Array
from sklearn.utils import check_random_state

from qjax._checks import check_choice, check_count
from qjax._numerics import host_generator
from qjax.circuits import Circuit, brickwork
from qjax.kernels import KERNELS, Kernel, ProjectedKernel
from qjax.selection import Fold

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


def make_folds(strata: np.ndarray, n_folds: int, most_rows: int, key: Array) -> list[Fold]:
    """Shuffled, stratified folds of at most `most_rows` rows. Every start of a list is too.

    Unlike scikit-learn's, they take classes of any size: each fold trains on every class.
    """
    rows = host_generator(key).permutation(len(strata))
    rows = rows[np.argsort(strata[rows], kind="stable")]
    sizes = np.bincount(strata)[strata[rows]]
    ranks = np.arange(len(rows)) - np.searchsorted(strata[rows], strata[rows])
    fold_of = np.where(sizes > 1, np.arange(len(rows)) % n_folds, -1)
    mixed = np.argsort(np.where(ranks > 1, ranks / sizes, 0), kind="stable")[:most_rows]
    rows, fold_of = rows[mixed], fold_of[mixed]
    numbers = np.unique(fold_of[fold_of >= 0])
    if not len(numbers):
        raise ValueError("`y` has a different class in every row. Is it a number to predict?")
    return [(rows[fold_of != number], rows[fold_of == number]) for number in numbers]
