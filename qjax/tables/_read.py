"""From a path or a built-in name to a tidy DataFrame."""

import csv
import lzma
import os
import zlib
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from . import _typed
from ._delimited import read_delimited
from ._layout import HEAD_ROWS, Grid, Layout
from ._names import as_list, fold, listed
from ._text import NAME_THE_ENCODING, TextFile, format_suffix, is_compressed
from ._tidy import tidy_table
from ._workbook import read_workbook

BUILT_IN_TABLES = ("breast-cancer", "wine", "iris", "digits", "diabetes")

_WORKBOOKS, _PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
_BINARY = (*_WORKBOOKS, *_PARQUET, ".npy")
_NOT_READ = (".xls", ".ods", ".npz", ".pkl", ".mat", ".zip", ".tar", ".tgz", ".zst")


def read_table(
    source: str | os.PathLike[str],
    *,
    header: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    text: Iterable[str] = (),
    keep_empty: bool = False,
) -> pd.DataFrame:
    """Read delimited text, ARFF, libsvm, .xlsx, .parquet or .npy, or a built-in table.

    Args:
        source: a path, or one of `BUILT_IN_TABLES`. Text may end in .gz, .bz2 or .xz.
        header: whether delimited text or a sheet has column names, for the rare file where that
            cannot be seen.
        sheet: the sheet of a workbook; by default, the one with the most filled cells.
        encoding: that of a text file, such as "cp1252" or "utf-16"; by default, UTF-8.
        text: names of columns to keep as they are written, although they look like numbers.
        keep_empty: whether a row of empty cells, such as `,,,`, is a row of missing values.
            By default it is taken as spacing. A row of `NA` is always kept.

    Returns:
        The table. Its index holds each row's line in the file, from 1, so that later messages can
        name it. `table.attrs["notes"]` lists what was skipped or assumed.

    >>> read_table("iris")["target"].iloc[0]
    'setosa'
    """
    path, text = Path(source).expanduser(), [str(name) for name in as_list(text)]
    if not path.exists() or path.is_dir():
        if (name := fold(source).replace("_", "-")) in BUILT_IN_TABLES:
            _refuse("a built-in table", header=header, sheet=sheet, encoding=encoding)
            return tidy_table(_numbered(_typed.read_built_in(name)), text, keep_empty)
        raise FileNotFoundError(
            f"There is no file {str(source)!r}{', only a folder' if path.is_dir() else ''}. "
            f"The built-in tables are {listed(BUILT_IN_TABLES)}."
        )
    try:
        return tidy_table(_read_file(path, header, sheet, encoding, text), text, keep_empty)
    except UnicodeError as error:
        message = f"The file is not {encoding or 'UTF-8'} text. {NAME_THE_ENCODING}"
        raise ValueError(f"{path}: {message}") from error
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"{path}: The file is damaged or cut short: {error}") from error
    except (ValueError, OSError, OverflowError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from error


def _read_file(
    path: Path, header: bool | None, sheet: str | None, encoding: str | None, text: list[str]
) -> Grid:
    if not path.is_file():
        raise ValueError("A pipe or device cannot be read twice. Save the table as a file.")
    suffix = format_suffix(path)
    if suffix in _NOT_READ or (suffix in _BINARY and is_compressed(path)):
        raise ValueError("This format is not read. Use CSV, .csv.gz, .xlsx, .parquet or .npy.")
    if suffix in _WORKBOOKS:
        _refuse("a workbook", encoding=encoding)
        return read_workbook(path, header, sheet)
    if suffix in _BINARY:
        _refuse(f"a {suffix} file", header=header, sheet=sheet, encoding=encoding)
        return _numbered((_typed.read_parquet if suffix in _PARQUET else _typed.read_array)(path))

    _refuse("a text file", sheet=sheet)
    file = TextFile(path, encoding or "UTF-8")
    lines, n_lines = file.head()
    # These two are known by their lines, since libsvm files have no usual ending.
    if _typed.is_arff(lines):
        _refuse("an ARFF file", header=header)
        return _numbered(_typed.read_arff(file, lines, n_lines))
    if header is None and _typed.is_libsvm(lines[:HEAD_ROWS]):
        note = "Read the file as libsvm: its labels are the column 'target'."
        return _numbered(_typed.read_libsvm(file, lines, n_lines), note)
    return read_delimited(file, lines, n_lines, header, text)


def _refuse(source: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"`{name}` (--{name}) does not apply to {source}. Leave it out.")


def _numbered(table: pd.DataFrame, *notes: str) -> Grid:
    table.index = pd.RangeIndex(1, len(table) + 1, name="row")
    return Grid(table, Layout([str(name) for name in table.columns], 0, list(notes)), typed=True)
