"""From a file's cells to a table: name the columns, drop what is not data, convert numbers."""

import contextlib
import re

import numpy as np
import pandas as pd

from ._cells import as_text, is_numeric, loses_digits, merged_spellings, read_numbers
from ._layout import Grid
from ._names import counted, find_column, fold, listed, unique_names

_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)
_STATISTIC = re.compile(r"(sum|mean|average):?", re.IGNORECASE)
_ROUNDING = 0.02  # of a column's mean size: a summary is often shown with few digits


def tidy_table(grid: Grid, text: list[str], keep_empty: bool) -> pd.DataFrame:
    table, notes = grid.table, list(grid.layout.notes)
    if not len(table):
        raise ValueError("The table has no rows of data.")
    table.columns = unique_names(grid.layout.names)
    pairs = list(zip(table.columns, grid.layout.names, strict=True))
    if renamed := [name for name, given in pairs if given and fold(name) != fold(given)]:
        notes.append(f"Renamed columns that repeat a name: {listed(renamed)}.")
    spacers = [name for name, given in pairs if not given and not table[name].count()]
    table = table.drop(columns=spacers)

    empty = grid.empty
    if not grid.typed and (label := _summary_label(table, grid.decimal)):
        notes.append(f"Skipped the last row, a summary marked {label!r}.")
        table = table.iloc[:-1]
        empty = [line for line in empty if line < table.index[-1]]
    if empty and keep_empty:
        table = table.reindex(table.index.union(pd.Index(empty, name=table.index.name)))
    elif empty:
        notes.append(f"Skipped {counted(len(empty), 'empty row')}.")

    as_written = {find_column(table.columns, name, positions=False) for name in text}
    for name, dtype in table.dtypes.items():
        if dtype.kind not in "OS" or dtype == "category":
            continue
        if name in as_written:
            table[name] = as_text(table[name])
        else:
            table[name], note = _converted(table[name], grid.decimal)
            notes += note
    table.attrs = grid.table.attrs | {"notes": notes}
    return table


def _converted(column: pd.Series, decimal: str | None) -> tuple[pd.Series, list[str]]:
    """The column as numbers, with a note if they were respelt, or else as text.

    Ambiguous and mistyped numbers stay text, and are reported if the column is used.
    """
    if is_numeric(column):  # a workbook's own numbers
        return column if loses_digits(column.astype(float)) else pd.to_numeric(column), []
    with contextlib.suppress(ValueError):
        numbers, stray = read_numbers(column, decimal)
        if numbers.count() and not stray.any() and not merged_spellings(column, numbers):
            respelt = numbers.notna() & ~np.isclose(numbers, pd.to_numeric(column, errors="coerce"))
            if not respelt.any():
                return numbers, []
            cell, number = column[respelt].iloc[0], numbers[respelt].iloc[0]
            return numbers, [f"Read {column.name!r} as numbers, such as {cell!r} as {number:.10g}."]
    return as_text(column), []


def _summary_label(table: pd.DataFrame, decimal: str | None) -> str | None:
    """The word that marks the last row as a summary, if it is one."""
    last = table.iloc[-1].dropna()
    if len(table) < 2 or last.empty or (table[last.index[0]] == last.iloc[0]).sum() > 1:
        return None
    label = str(last.iloc[0]).strip()
    if _TOTAL.fullmatch(label):
        return label
    if not _STATISTIC.fullmatch(label):
        return None
    # "average" is also a category, so the row's figures must bear the word out.
    agree = []
    for name in last.index[1:]:
        with contextlib.suppress(ValueError):
            numbers = read_numbers(table[name], decimal)[0]
            above, figure = numbers.iloc[:-1], numbers.iloc[-1]
            if above.count() > 1 and np.isfinite(figure):
                expected = above.sum() if fold(label).startswith("sum") else above.mean()
                agree.append(abs(figure - expected) <= _ROUNDING * above.abs().mean())
    return label if 2 * sum(agree) > len(agree) else None
