"""The column that says which rows belong together, such as the visits of one patient."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ._cells import is_numeric
from ._coding import is_identifier
from ._identifiers import has_id_name
from ._labels import as_labels

# A value that fills more of a column than this is a stock answer, such as "no comment".
_LARGEST_GROUP = 0.2


def group_codes(column: pd.Series) -> np.ndarray:
    """Number the groups that a column names.

    Args:
        column: a label for each row. A row without one is a group of its own.

    Returns:
        Whole numbers of shape (rows,), to pass as `groups`.
    """
    codes, found = pd.factorize(as_labels(column))
    return np.where(codes < 0, len(found) + np.cumsum(codes < 0) - 1, codes)


def recurring_identifier(table: pd.DataFrame, *, keep: Iterable[str] = ()) -> str | None:
    """Find an identifier that `Coding` leaves out, and whose values recur.

    Args:
        table: the columns to look in.
        keep: names of columns that are never taken for identifiers.

    Returns:
        The column's name, or None. Of several, one named as an ID comes first, and then the one
        with the fewest values, whose groups hold those of any that is nested in it.
    """
    ranked = {}
    for name in table.columns.drop(list(keep), errors="ignore"):
        column, id_name = table[name], has_id_name(str(name))
        if (id_name or not is_numeric(column)) and is_identifier(column):
            sizes = np.bincount(group_codes(column))
            if 1 < sizes.max() <= (len(table) if id_name else _LARGEST_GROUP * len(table)):
                ranked[name] = (not id_name, len(sizes))
    return min(ranked, key=ranked.__getitem__, default=None)
