"""The parity task."""

from collections.abc import Iterable

import jax
import numpy as np

from qjax._checks import check_count, check_wires
from qjax._numerics import host_generator


def parity(
    key: jax.Array,
    n_rows: int = 80,
    *,
    n_features: int = 8,
    columns: Iterable[int] = (0, 1),
    flipped: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of ±1, labelled by the product of `columns`; a share `flipped` of labels is wrong.

    The default is Suzuki et al.'s parity(1,2), which counts columns from 1.

    Args:
        key: draws the rows.
        n_rows: how many there are.
        n_features: how many columns there are.
        columns: those that decide the label, counted from 0.
        flipped: the share of labels to turn over.

    Returns:
        The rows, (n_rows, n_features), and their labels of ±1, (n_rows,).
    """
    shape = check_count("n_rows", n_rows), check_count("n_features", n_features)
    columns = check_wires("columns", columns, n_features)
    if not 0 <= flipped <= 1:
        raise ValueError(f"`flipped` must be a share in [0, 1], got {flipped!r}.")
    random = host_generator(key)
    x = random.choice([-1.0, 1.0], shape)
    y = x[:, columns].prod(axis=1)
    y[random.choice(n_rows, round(flipped * n_rows), replace=False)] *= -1
    return x, y
