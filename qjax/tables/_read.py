"""From a path or a built-in name to a tidy DataFrame."""

import contextlib
import csv
import math
import os
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from ._cells import as_text, decimal_mark, read_numbers
from ._delimited import read_delimited
from ._layout import HEAD_ROWS, Layout, find_layout
from ._limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, check_size
from ._names import default_names, fold, listed, unique_names

BUILT_IN_TABLES = ("breast-cancer", "wine", "iris", "digits", "diabetes")

_SUMMARY = re.compile(r"(grand |sub)?totals?:?|(sum|mean|average):?", re.IGNORECASE)


def read_table(
    source: str | os.PathLike[str], *, header: bool | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """Read delimited text, .xlsx, .parquet or .npy, or one of `BUILT_IN_TABLES`.

    The index holds each row's line in the file, from 1, so that later messages can name it.
    `table.attrs["notes"]` lists what was skipped or assumed. `header` says whether text or a
    sheet has column names, for the rare file where that cannot be seen. `sheet` defaults to a
    workbook's largest.

    >>> read_table("iris")["target"].iloc[0]
    'setosa'
    """
    path = Path(source).expanduser()
    if not path.exists() or path.is_dir():
        if (name := fold(source).replace("_", "-")) in BUILT_IN_TABLES:
            return _built_in(name)
        raise FileNotFoundError(
            f"There is no file {str(source)!r}{', only a folder' if path.is_dir() else ''}. "
            f"The built-in tables are {listed(BUILT_IN_TABLES)}."
        )
    try:
        if not path.is_file():
            raise ValueError("A pipe or device cannot be read twice. Save the table as a file.")
        match path.suffix.lower():
            case ".xlsx" | ".xlsm":
                return _tidy(*_read_workbook(path, header, sheet))
            case ".parquet" | ".pq":
                return _tidy(*_read_parquet(path))
            case ".npy":
                return _tidy(*_read_array(path))
            case ".xls" | ".ods" | ".npz" | ".pkl" | ".gz" | ".zip":
                raise ValueError("This format is not read. Use plain CSV, .xlsx, .parquet or .npy.")
        return _tidy(*read_delimited(path, header))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: The file is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (ValueError, OSError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from error


def _numbered(table: pd.DataFrame) -> tuple[pd.DataFrame, Layout]:
    table.index = pd.RangeIndex(1, len(table) + 1, name="row")
    return table, Layout([str(name) for name in table.columns], 0, [])


def _built_in(name: str) -> pd.DataFrame:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name.replace('-', '_')}")(as_frame=True)
    target = bunch.target.to_numpy()
    if "target_names" in bunch:
        target = np.asarray(bunch.target_names).astype(str)[target]
    table, _ = _numbered(bunch.data.assign(target=target))
    table.attrs = {"notes": []}
    return table


def _read_array(path: Path) -> tuple[pd.DataFrame, Layout]:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"The file is not a whole .npy array without pickles: {error}") from error
    if array.ndim not in (1, 2) or array.dtype.kind == "c":
        raise ValueError(f"Expected rows of real values, got {array.dtype} of shape {array.shape}.")
    names = array.dtype.names or default_names(array.shape[1] if array.ndim == 2 else 1)
    check_size(len(array), len(names))
    native = np.array(array, dtype=array.dtype.newbyteorder("="))
    return _numbered(pd.DataFrame(native, columns=list(names), copy=False))


def _read_parquet(path: Path) -> tuple[pd.DataFrame, Layout]:
    from pyarrow import parquet

    metadata = parquet.read_metadata(path)
    check_size(metadata.num_rows, metadata.num_columns)
    table = pd.read_parquet(path)
    named = [name for name in table.index.names if name is not None and name not in table]
    return _numbered(table.reset_index(named) if named else table)


def _read_workbook(
    path: Path, header: bool | None, sheet: str | None
) -> tuple[pd.DataFrame, Layout, str | None]:
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise ValueError(f"The workbook is over {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV.")
    try:
        with pd.ExcelFile(path, engine="openpyxl") as book:
            shapes = {
                page.title: (page.max_row or sum(1 for _ in page.rows), page.max_column or 1)
                for page in book.book.worksheets
                if page.sheet_state == "visible" or page.title == sheet
            }
            if sheet is None:  # a cover sheet often comes first
                sheet = max(shapes, key=lambda title: math.prod(shapes[title]))
            elif sheet not in shapes:
                raise ValueError(f"There is no sheet {sheet!r}, only {listed(shapes)}.")
            check_size(*shapes[sheet], MAX_WORKBOOK_CELLS)
            cells = pd.read_excel(
                book, sheet_name=sheet, header=None, dtype=object, na_filter=False
            )
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:  # the last is malformed XML
        raise ValueError("The workbook is damaged, encrypted or not in .xlsx format.") from error
    head = cells.head(HEAD_ROWS).fillna("")
    layout = find_layout([[str(cell).strip() for cell in row] for row in head.to_numpy()], header)
    if len(shapes) > 1:
        layout.notes.insert(0, f"Read the sheet {sheet!r}, of {listed(shapes)}.")
    cells.index = pd.RangeIndex(1, len(cells) + 1, name="row")
    cells = cells.iloc[layout.start :]
    typed = (cell for cell in head.to_numpy().flat if isinstance(cell, str))
    return cells.mask(cells == "").infer_objects(), layout, decimal_mark(typed)


def _tidy(table: pd.DataFrame, layout: Layout, decimal: str | None = None) -> pd.DataFrame:
    """Name the columns, drop what is not data, and convert text that is wholly numbers."""
    table.columns = unique_names(layout.names)
    notes = list(layout.notes)
    pairs = list(zip(table.columns, layout.names, strict=True))
    if renamed := [name for name, given in pairs if given and fold(name) != fold(given)]:
        notes.append(f"Renamed columns that repeat a name: {listed(renamed)}.")
    texts = [name for name, dtype in table.dtypes.items() if dtype.kind in "OS"]
    for name in texts:
        table[name] = as_text(table[name])

    filled = table.notna()
    spacers = [name for name, given in pairs if not given and not filled[name].any()]
    keep = filled.any(axis=1).to_numpy(copy=True)
    if not keep.any():
        raise ValueError("The table has no rows of data.")
    last = np.flatnonzero(keep)[-1]
    first_filled = table.iloc[:, filled.iloc[last].argmax()]
    label = first_filled.iloc[last]
    if _SUMMARY.fullmatch(str(label)) and (first_filled == label).sum() == 1:
        keep[last] = False
        notes.append(f"Skipped the last row, a summary marked {label!r}.")
    table = (table if keep.all() else table[keep]).drop(columns=spacers)

    for name in table.columns.intersection(texts):
        # Ambiguous and mistyped numbers stay text, and are reported if the column is used.
        with contextlib.suppress(ValueError):
            numbers, stray = read_numbers(table[name], decimal)
            if numbers.count() and not stray.any():
                respelt = numbers.notna() & (numbers != pd.to_numeric(table[name], errors="coerce"))
                if respelt.any():
                    cell, number = table[name][respelt].iloc[0], numbers[respelt].iloc[0]
                    notes.append(f"Read {name!r} as numbers, such as {cell!r} as {number:.10g}.")
                table[name] = numbers
    table.attrs = {"notes": notes}
    return table
