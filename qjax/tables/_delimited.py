"""Delimited text: sniff the head in Python, then parse the whole file in C."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from ._cells import MISSING, decimal_mark
from ._layout import HEAD_ROWS, Layout, find_layout, usual_width
from ._limits import check_size
from ._names import counted

_ENCODING = "utf-8-sig"
_HEAD_CHARACTERS = 4_000_000
_SPACES = r"\s+"
# Commas come last, since they also occur inside numbers and names.
_SEPARATORS = ["\t", ";", "|", ","]


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == _SPACES:
        lines, separator = (line.replace("\t", " ").strip() for line in lines), " "
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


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
    return best


def _check_widths(path: Path, separator: str, layout: Layout) -> None:
    """Name the first ragged line. pandas would pad a short one, which hides shifted values."""
    width = len(layout.names)
    with path.open(encoding=_ENCODING) as file:
        for line, row in islice(enumerate(_split(file, separator), 1), layout.start, None):
            if len(row) != width and "".join(row).strip():
                raise ValueError(
                    f"Line {line}, which starts with {row[0][:40]!r}, has "
                    f"{counted(len(row), 'field')} where the table has {width}. Complete or remove "
                    "it, and put quotes around values that hold the separator."
                )


def read_delimited(path: Path, header: bool | None) -> tuple[pd.DataFrame, Layout, str | None]:
    """The data rows, the layout and the decimal mark."""
    with path.open(encoding=_ENCODING) as file:
        head = file.read(_HEAD_CHARACTERS)
    if not head.strip():
        raise ValueError("The file is empty.")
    if "\0" in head:
        raise ValueError("The file holds NUL bytes, so it is not UTF-8 text. Save it as CSV UTF-8.")
    if head.lstrip().startswith(("{", "[{", "[[", "<?xml", "<!", "<html")):
        raise ValueError("The file looks like JSON or markup, not a table. Save it as CSV.")
    lines = io.StringIO(head).readlines()
    n_rows = len(lines) * path.stat().st_size // len(head.encode())
    if len(head) == _HEAD_CHARACTERS and len(lines) > 1:
        lines.pop()  # cut short
    separator = _find_separator(lines[:HEAD_ROWS])
    rows = [[cell.strip() for cell in row] for row in islice(_split(lines, separator), HEAD_ROWS)]
    check_size(n_rows, usual_width(rows)[0])
    layout = find_layout(rows, header)
    decimal = decimal_mark(chain.from_iterable(rows[layout.start :]))
    parsed_decimal = decimal or "."

    try:
        with path.open(encoding=_ENCODING) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            for _ in islice(_split(file, separator), layout.start):
                pass
            table = pd.read_csv(
                file,
                sep=separator,
                header=None,
                decimal=parsed_decimal,
                na_values=MISSING,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,  # so that rows keep their line numbers
            )
    except pd.errors.ParserError as error:
        _check_widths(path, separator, layout)
        raise ValueError(f"A quote is never closed, or the text is malformed: {error}") from error
    if table.shape[1] != len(layout.names) or table[table.iloc[:, -1].isna()].count().any():
        _check_widths(path, separator, layout)
    # pandas infers types chunk by chunk, so a column with a stray word mixes floats and text.
    for position in table.columns[table.dtypes == "object"]:
        table[position] = table[position].map(
            lambda cell: cell if isinstance(cell, str) else str(cell).replace(".", parsed_decimal),
            na_action="ignore",
        )
    table.index = pd.RangeIndex(len(table), name="line") + layout.start + 1
    return table, layout, decimal
