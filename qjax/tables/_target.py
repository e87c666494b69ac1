"""Splitting off the column to predict, as classes or as numbers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ._cells import as_labels, as_numbers, holds_numbers, is_numeric
from ._identifiers import is_whole, names_rows
from ._names import counted, find_column, listed, words

Kind = Literal["classes", "numbers"]

_CLASS_WORDS = {"class", "category", "type", "group", "cluster", "species", "digit"}
_MAX_CODES = 10


@dataclass(frozen=True)
class Target:
    name: str
    values: np.ndarray  # floats for numbers; integers or text for classes
    kind: Kind
    notes: list[str]


def _are_class_codes(name: str, values: np.ndarray) -> bool:
    """Codes count from about zero; a scale such as 3 to 8 has an order worth keeping."""
    levels = np.unique(values)
    if len(levels) <= 2:
        return True
    if not is_whole(levels) or 2 * len(levels) > len(values):
        return False
    span = levels[-1] - levels[0] + 1
    if _CLASS_WORDS & set(words(name)) or ("label" in words(name) and span == len(levels)):
        return True
    return bool(abs(levels[0]) <= 1 and span <= _MAX_CODES)


def split_target(
    table: pd.DataFrame, column: str | int, *, kind: Kind | None = None
) -> tuple[pd.DataFrame, Target]:
    """The other columns and the target, without the rows that have no target.

    >>> table = pd.DataFrame({"mass": [1.0, 2.0, 3.0], "ill": [0, None, 1]})
    >>> split_target(table, -1)[1].notes
    ["Dropped 1 row with no 'ill'.", "Took 'ill' as 2 classes: '0', '1'."]
    """
    if kind not in (None, "classes", "numbers"):
        raise ValueError(f"`kind` must be 'classes' or 'numbers', got {kind!r}.")
    name = find_column(table.columns, column)
    cells = table[name]
    if kind == "numbers" or is_numeric(cells) or (kind is None and holds_numbers(cells)):
        values = as_numbers(cells)
        known = ~np.isnan(values)
        values = values[known]
        kind = kind or ("classes" if _are_class_codes(name, values) else "numbers")
        if kind == "classes":  # scikit-learn refuses fractions as classes
            values = values.astype(np.int64 if is_whole(values) else str)
    else:
        labels = as_labels(cells)
        known = labels.notna().to_numpy()
        values, kind = labels[known].to_numpy(dtype=str), "classes"

    counts = pd.Series(values).value_counts().sort_index()
    if len(counts) < 2:
        held = f"only {listed(counts.index)}" if len(counts) else "no values"
        raise ValueError(f"The target {name!r} holds {held}, so there is nothing to predict.")
    if kind == "classes" and names_rows(counts):
        raise ValueError(
            f"The target {name!r} has {len(counts):,} different values in {len(values):,} rows, "
            f"too many for classes: {listed(counts.index, 3)}. Choose another column."
        )
    notes = [] if known.all() else [f"Dropped {counted((~known).sum(), 'row')} with no {name!r}."]
    if kind == "classes":
        notes.append(f"Took {name!r} as {len(counts)} classes: {listed(counts.index, 10)}.")
    else:
        notes.append(f"Took {name!r} as numbers, from {values.min():g} to {values.max():g}.")
    others = table.drop(columns=name)
    return others if known.all() else others[known], Target(name, values, kind, notes)
