"""Units: the sets of rows that depend on each other, and so are held out together."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ._copies import first_copies
from ._serial import count_blocks
from ._targets import class_codes


@dataclass(frozen=True, eq=False)
class Units:
    labels: np.ndarray  # each row's unit, from 0 to count - 1
    kind: Literal["groups", "copies", "blocks", "rows"]

    @staticmethod
    def single(n_rows: int) -> Units:
        return Units(np.arange(n_rows), "rows")

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    def take(self, rows: np.ndarray) -> Units:
        """The units of some rows, numbered afresh."""
        return Units(pd.factorize(self.labels[rows])[0], self.kind)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(rows, ...) to (units, ...)."""
        n_rows = len(self.labels)
        members = sparse.csr_array((np.ones(n_rows, np.float32), (self.labels, np.arange(n_rows))))
        return (members @ values.reshape(n_rows, -1)).reshape(self.count, *values.shape[1:])


def find_units(
    x: np.ndarray, y: np.ndarray, classes: bool, groups: ArrayLike | None = None
) -> Units:
    """The user's groups; or else serial blocks, copies of a row, or single rows.

    The rows must be in the table's own order. A copy joins the block of its first occurrence.
    """
    if groups is not None:
        return Units(_group_codes(groups, len(y)), "groups")
    originals, labels = np.unique(first_copies(x), return_inverse=True)
    values = class_codes(y)[0] if classes else np.asarray(y, float)
    has_copies = len(originals) < len(y)
    if has_copies:  # neighbouring copies would pass for a series
        x, values = x[originals], values[originals]
    if n_blocks := count_blocks(x, values, classes):
        return Units(labels * n_blocks // len(originals), "blocks")
    return Units(labels, "copies" if has_copies else "rows")


def _group_codes(groups: ArrayLike, n_rows: int) -> np.ndarray:
    labels = np.asarray(groups, object)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"`groups` must have one label for each of {n_rows} rows, got shape {labels.shape}."
        )
    codes, names = pd.factorize(labels.ravel())
    if (codes < 0).any():
        raise ValueError(f"`groups` has no label in row {np.argmax(codes < 0)}.")
    if len(names) < 2:
        raise ValueError("`groups` has one group only, so no rows can be held out.")
    return codes


def mean_and_error(values: np.ndarray, units: Units) -> tuple[float, float]:
    """The mean over rows, and its standard error if only the units are independent."""
    values = np.asarray(values, float)
    sums, count = units.sums(values - values.mean()), units.count
    error = np.sqrt(np.sum(sums**2) * count / (count - 1)) / len(values) if count > 1 else np.inf
    return float(values.mean()), float(error)
