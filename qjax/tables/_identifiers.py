"""Columns that name rows rather than measure them."""

import re

import numpy as np
import pandas as pd

from ._names import words

_ID_WORDS = {"id", "uuid", "guid", "identifier"}
_SUBJECT_NAME = re.compile(r"(patient|subject|participant|donor)( (no|nr|num|number|code))?")
# An experiment can step through these one row at a time.
_STEPPED_MEASURES = {"age", "dose", "time", "day", "week", "month", "year", "hour", "depth"}
_COUNTER_NAME = re.compile(
    r"|unnamed \d+|level 0|index level \d+|index|idx|row|rowid|rownames|no|nr|key"
    r"|(row|record|sample|serial|case|subject|patient) (no|nr|num|number|index|code number)"
)


def has_id_name(name: str) -> bool:
    parts = words(name)
    return bool(
        _ID_WORDS.intersection(parts[:1] + parts[-1:]) or _SUBJECT_NAME.fullmatch(" ".join(parts))
    )


def is_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def numbers_rows(column: pd.Series, values: np.ndarray) -> bool:
    """Whether distinct whole numbers are named like a counter, or count the rows from 0 or 1."""
    known = ~np.isnan(values)
    values, lines = values[known], column.index.to_numpy()[known]
    name = words(str(column.name))
    if not is_whole(values) or _STEPPED_MEASURES.intersection(name):
        return False
    if name == ["unnamed", "0"]:  # pandas' saved index, which repeats after a concat
        return True
    if len(pd.unique(values)) < len(values):
        return False
    if _COUNTER_NAME.fullmatch(" ".join(name)):
        return True
    if len(values) < 10 or lines.dtype.kind not in "iu":
        return False
    # Compared with line numbers, a counter still shows in a shuffled subset of the rows.
    order = np.argsort(lines)
    in_step = np.diff(values[order]) == np.diff(lines[order])
    return bool(in_step.mean() >= 0.8 and 0 <= values[order[0]] <= lines[order[0]] + 1)


def names_rows(counts: pd.Series) -> bool:
    """Whether labels with these counts recur too rarely to learn from."""
    rows = counts.sum()
    mostly_distinct = len(counts) > max(10, rows / 2)
    return bool(len(counts) == rows > 2 or mostly_distinct or counts.max() < rows / 1000)
