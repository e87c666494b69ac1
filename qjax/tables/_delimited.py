"""Delimited text: sniff the head in Python, then parse the whole file in C."""

import csv
import re
import warnings
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from ._cells import MISSING, MOST_LABELS, decimal_mark, loses_digits, merged_spellings
from ._layout import HEAD_ROWS, Grid, Layout, find_layout, usual_width
from ._limits import MAX_CELLS, check_size
from ._names import counted, find_column, unique_names
from ._text import TextFile

_SPACES = r"\s+"
# Commas come last, since they also occur inside numbers and names.
_SEPARATORS = ["\t", ";", "|", ","]
# Two numbers with only spaces between them, unless the space could mark thousands, as in 1 200.
_SPACED_NUMBERS = re.compile(r"(^|\s)(?!-?\d{1,3} \d{3}\b)[-+]?[\d.]+ +[-+]?[\d.]+(\s|$)")


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """A `csv.reader`."""
    if separator == _SPACES:
        lines, separator = (line.replace("\t", " ").strip() for line in lines), " "
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: list[str]) -> str:
    """The separator that splits most lines into equally many fields."""

    def agreement(separator: str) -> float:
        try:
            width, share = usual_width(list(_split(lines, separator)))
        except csv.Error:  # long lines that this separator does not split
            return 0.0
        return share if width > 1 else 0.0

    scores = {separator: agreement(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    spaced_decimal_commas = re.search(r"^\s*-?\d+,\d+ +-?\d+,\d+(\s|$)", lines[-1])
    if spaced_decimal_commas or (not scores[best] and agreement(_SPACES) > 0.5):
        return _SPACES
    spaced = sum(bool(_SPACED_NUMBERS.search(line)) for line in lines)
    if best == "\t" and 2 * spaced > len(lines) and agreement(_SPACES) >= scores[best]:
        return _SPACES  # a tab is then only more space
    return best


def _check_widths(file: TextFile, separator: str, layout: Layout) -> dict[int, int]:
    """Name the first ragged line. pandas would pad a short one, which hides shifted values.

    Gives the number of fields on each line that holds nothing.
    """
    width, hollow = len(layout.names), {}
    with file.open() as stream:
        for line, row in islice(enumerate(_split(stream, separator), 1), layout.start, None):
            if len(row) <= width and not "".join(row).strip():
                hollow[line] = len(row)
            elif len(row) != width:
                raise ValueError(
                    f"Line {line}, which starts with {row[0][:40]!r}, has "
                    f"{counted(len(row), 'field')} where the table has {width}. Complete or remove "
                    "it, and put quotes around values that hold the separator."
                )
    return hollow


def _check_quotes(file: TextFile, separator: str) -> None:
    """Name a stray quote, which would take the rows up to the next one for a single cell."""
    with file.open() as stream:
        rows = _split(stream, separator, strict=True)
        while True:
            line = rows.line_num + 1
            try:
                if next(rows, None) is None:
                    return
            except csv.Error:
                if rows.line_num > line:
                    raise ValueError(
                        f"A quote opens in line {line}, and takes in the rows up to line "
                        f"{rows.line_num}. Close it or remove it."
                    ) from None


def read_delimited(
    file: TextFile, lines: list[str], n_lines: int, header: bool | None, text: list[str]
) -> Grid:
    """`lines` is the head of the file, and `text` the columns to keep as they are written."""
    if "".join(lines[:HEAD_ROWS]).lstrip().startswith(("{", "[{", "[[", "<?xml", "<!", "<html")):
        raise ValueError("The file looks like JSON or markup, not a table. Save it as CSV.")
    separator = _find_separator(lines[:HEAD_ROWS])
    rows = [[cell.strip() for cell in row] for row in islice(_split(lines, separator), HEAD_ROWS)]
    check_size(n_lines, usual_width(rows)[0])
    layout = find_layout(rows, header)
    width, decimal = len(layout.names), decimal_mark(chain.from_iterable(rows[layout.start :]))
    # pandas takes the width from its first line, so that one must hold something.
    first = next(at for at in range(layout.start, len(rows)) if any(rows[at]))

    def parse(**options: Any) -> pd.DataFrame:
        with file.open() as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            for _ in islice(_split(stream, separator), first):
                pass
            table = pd.read_csv(
                stream,
                sep=separator,
                header=None,
                decimal=decimal or ".",
                na_values=MISSING,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,  # so that rows keep their line numbers
                nrows=MAX_CELLS // width + 1,  # the head of a compressed file can understate it
                **options,
            )
        return table.set_axis(pd.RangeIndex(len(table), name="line") + first + 1)

    try:
        table = parse()
    except pd.errors.ParserError as error:
        _check_widths(file, separator, layout)
        raise ValueError(f"A quote is never closed, or the text is malformed: {error}") from error
    check_size(len(table), width)
    regular = table.shape[1] == width and first == layout.start and table.iloc[:, -1].notna().all()
    hollow = {} if regular else _check_widths(file, separator, layout)

    texts = table.select_dtypes(["str", "object"])
    if any(texts[at].astype("str").str.contains("\n", regex=False).any() for at in texts):
        _check_quotes(file, separator)

    names = unique_names(layout.names)
    as_written = {names.index(find_column(names, name, positions=False)) for name in text}
    # pandas infers types chunk by chunk, so a column with a stray word mixes floats and text.
    as_written.update(table.columns[table.dtypes == "object"])
    if again := [at for at in table.columns if at in as_written or _may_hold_codes(table[at])]:
        for at, cells in parse(usecols=again, dtype="str").items():
            if at in as_written or merged_spellings(cells, table[at]):
                table[at] = cells

    table = table.drop(index=list(hollow), errors="ignore") if hollow else table
    # A blank line is no row, except inside a lone column, where an empty cell looks just the same.
    inside = table.index[-1] if width == 1 else 0
    empty = [line for line, fields in hollow.items() if fields >= width or line < inside]
    return Grid(table, layout, empty, decimal)


def _may_hold_codes(column: pd.Series) -> bool:
    """Whether these floats could be labels that parsing has merged, such as 1.1 and 1.10."""
    if column.dtype.kind != "f":
        return False
    values = column.to_numpy()
    few = len(pd.unique(values[: 5 * MOST_LABELS])) <= MOST_LABELS
    return loses_digits(values) or (few and bool((np.modf(values)[0] > 0).any()))
