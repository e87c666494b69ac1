"""Splitting off the column to predict, as classes or as numbers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from qjax._learning import holds_classes

from ._cells import (
    MOST_LABELS,
    as_numbers,
    holds_numbers,
    is_numeric,
    loses_digits,
    merged_spellings,
)
from ._identifiers import is_whole, names_rows
from ._labels import as_labels, spelling_notes
from ._names import counted, find_column, listed

Kind = Literal["classes", "numbers"]


@dataclass(frozen=True)
class Target:
    """The column to predict.

    Attributes:
        name: its name in the table.
        values: (rows,) floats for numbers; integers or text for classes.
        kind: "classes" or "numbers".
        notes: how it was read.
    """

    name: str
    values: np.ndarray
    kind: Kind
    notes: list[str]


def _read_figures(cells: pd.Series, kind: Kind | None) -> tuple[np.ndarray, np.ndarray, Kind]:
    """The values of a target written in digits, a mask of the rows that have one, and its kind."""
    numbers = as_numbers(cells)
    known = ~np.isnan(numbers)
    values = numbers[known]
    merged = [] if kind or cells.nunique() > MOST_LABELS else merged_spellings(cells, numbers)
    if merged and not names_rows(cells.value_counts()):
        raise ValueError(
            f"The target {cells.name!r} holds {listed(merged)}, which differ as classes but are "
            "equal as numbers. Say which they are, with --target-kind classes or numbers "
            "(`kind=` in `split_target`)."
        )
    kind = kind or ("classes" if holds_classes(values, name=cells.name) else "numbers")
    if kind == "numbers":
        return values, known, kind
    if loses_digits(values):
        return as_labels(cells)[known].to_numpy(str), known, kind
    # scikit-learn refuses fractions as classes.
    return values.astype(np.int64 if is_whole(values) else str), known, kind


def split_target(
    table: pd.DataFrame, column: str | int, *, kind: Kind | None = None
) -> tuple[pd.DataFrame, Target]:
    """Split off the column to predict, and drop the rows that have no value in it.

    Args:
        table: the whole table.
        column: the target's name or position.
        kind: "classes" or "numbers"; by default it is judged from the values and the name.

    Returns:
        The other columns and the `Target`, with equally many rows.

    >>> table = pd.DataFrame({"mass": [1.0, 2.0, 3.0], "ill": [0, None, 1]})
    >>> split_target(table, -1)[1].notes
    ["Dropped 1 row with no 'ill'.", "Took 'ill' as 2 classes: '0', '1'."]
    """
    if kind not in (None, "classes", "numbers"):
        raise ValueError(f"`kind` must be 'classes' or 'numbers', got {kind!r}.")
    name = find_column(table.columns, column)
    cells = table[name]
    if kind == "numbers" or is_numeric(cells) or (kind is None and holds_numbers(cells)):
        values, known, kind = _read_figures(cells, kind)
        spellings = []
    else:
        labels = as_labels(cells)
        known = labels.notna().to_numpy()
        values, kind, spellings = labels[known].to_numpy(str), "classes", spelling_notes(cells)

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
    notes += spellings
    if kind == "classes":
        notes.append(f"Took {name!r} as {len(counts)} classes: {listed(counts.index, 10)}.")
    else:
        notes.append(f"Took {name!r} as numbers, from {values.min():g} to {values.max():g}.")
    others = table.drop(columns=name)
    return others if known.all() else others[known], Target(name, values, kind, notes)
