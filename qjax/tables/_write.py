"""CSV output that is safe to open in a spreadsheet."""

import os
import re
from typing import TextIO

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = re.sub(r"\r\n?", "\n", cell)  # a bare return goes unquoted, and would start a new row
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def write_csv(table: pd.DataFrame, destination: str | os.PathLike[str] | TextIO) -> None:
    """Write UTF-8 CSV without the index. Text that would run as a formula gets an apostrophe.

    Args:
        table: the rows to write.
        destination: a path, or a stream that is open for text.
    """
    safe = table.apply(lambda column: column.map(_inert) if column.dtype.kind == "O" else column)
    safe.rename(columns=_inert).to_csv(destination, index=False, lineterminator="\n")
