"""Excel workbooks. Only filled cells count: formatting often reaches far beyond the data."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from ._cells import decimal_mark
from ._layout import HEAD_ROWS, Grid, find_layout
from ._limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, check_size
from ._names import listed

Rows = dict[int, dict[int, Any]]  # the filled cells, by row and column, both from 1
Place = tuple[int, int]


def read_workbook(path: Path, header: bool | None, sheet: str | None) -> Grid:
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise ValueError(f"The workbook is over {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV.")
    with _opened(path, stored_values=False) as book:
        titles = [page.title for page in book.worksheets if page.sheet_state == "visible"]
        if sheet is not None and sheet not in book.sheetnames:
            raise ValueError(f"There is no sheet {sheet!r}, only {listed(titles)}.")
        # A cover sheet often comes first.
        sheet, rows, formulas = max(
            ((title, *_filled(book[title])) for title in ([sheet] if sheet else titles)),
            key=lambda page: sum(map(len, page[1].values())),
        )
    if formulas:
        with _opened(path, stored_values=True) as book:
            _put_stored_values(book[sheet], rows, formulas)

    if not rows:
        raise ValueError(f"The sheet {sheet!r} is empty.")
    columns = range(1, max(map(max, rows.values())) + 1)
    check_size(len(rows), len(columns), 2 * MAX_WORKBOOK_CELLS)  # a table may be half gaps
    last_in_head = min(max(rows), min(rows) + HEAD_ROWS)
    head = [[rows.get(at, {}).get(c, "") for c in columns] for at in range(1, last_in_head + 1)]
    layout = find_layout([[str(cell).strip() for cell in row] for row in head], header)
    if len(titles) > 1:
        layout.notes.insert(0, f"Read the sheet {sheet!r}, of {listed(titles)}.")

    numbers = pd.Index([number for number in rows if number > layout.start], name="row")
    body = [[rows[number].get(column) for column in columns] for number in numbers]
    empty = [number for number in range(layout.start + 1, max(rows)) if number not in rows]
    decimal = decimal_mark(cell for row in head for cell in row if isinstance(cell, str))
    return Grid(pd.DataFrame(body, numbers, dtype=object), layout, empty, decimal)


@contextmanager
def _opened(path: Path, stored_values: bool) -> Iterator[Any]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
            book = openpyxl.load_workbook(file, read_only=True, data_only=stored_values)
            with closing(book):
                yield book
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:  # the last is malformed XML
        raise ValueError("The workbook is damaged, encrypted or not in .xlsx format.") from error


def _cells(page: Any) -> Iterator[tuple[Place, Any]]:
    page.reset_dimensions()  # the stated size counts formatted cells, and some writers get it wrong
    for number, row in enumerate(page.rows, 1):
        for column, cell in enumerate(row, 1):
            yield (number, column), cell


def _filled(page: Any) -> tuple[Rows, set[Place]]:
    """The cells that hold something, and the places of those that are formulas."""
    rows: Rows = {}
    formulas = set()
    filled = ((place, cell) for place, cell in _cells(page) if not _is_blank(cell.value))
    for count, ((number, column), cell) in enumerate(filled, 1):
        if count > MAX_WORKBOOK_CELLS:
            raise ValueError(
                f"The sheet {page.title!r} is too large: it has over {MAX_WORKBOOK_CELLS:,} "
                "filled cells. Save it as CSV."
            )
        rows.setdefault(number, {})[column] = cell.value
        if cell.data_type == "f":
            formulas.add((number, column))
    return rows, formulas


def _put_stored_values(page: Any, rows: Rows, formulas: set[Place]) -> None:
    for (number, column), cell in _cells(page):
        if (number, column) not in formulas:
            continue
        if cell.value is None and cell.data_type != "str":  # a formula may give empty text
            raise ValueError(
                f"Cell {cell.coordinate} of the sheet {page.title!r} holds a formula with no "
                "stored value. Open the workbook in a spreadsheet program, and save it again."
            )
        rows[number][column] = cell.value
        if _is_blank(cell.value):
            del rows[number][column]
            if not rows[number]:
                del rows[number]


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
