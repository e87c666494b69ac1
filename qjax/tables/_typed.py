"""Formats that state each column's type, so that nothing is guessed. Text becomes `category`."""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ._cells import is_numeric, loses_digits
from ._limits import check_size
from ._names import default_names
from ._text import TextFile

_LIBSVM_LINE = re.compile(r"[-+.\deE]+(\s+(\d+|qid):[-+.\deE]+)*\s*(#.*\s*)?")
_PAIR = re.compile(r"\s(?!\d\d?:[0-5]\d(\s|$))\d+:")  # an index and its value, unlike 12:30


def read_built_in(name: str) -> pd.DataFrame:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name.replace('-', '_')}")(as_frame=True)
    target = bunch.target.to_numpy()
    if "target_names" in bunch:
        target = np.asarray(bunch.target_names).astype(str)[target]
    table = bunch.data.assign(target=target)
    table.attrs["built_in"] = True
    return table


def read_array(path: Path) -> pd.DataFrame:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"The file is not a whole .npy array without pickles: {error}") from error
    if array.ndim not in (1, 2) or array.dtype.kind == "c":
        raise ValueError(f"Expected rows of real values, got {array.dtype} of shape {array.shape}.")
    names = array.dtype.names or default_names(array.shape[1] if array.ndim == 2 else 1)
    check_size(len(array), len(names))
    native = np.array(array, dtype=array.dtype.newbyteorder("="))
    return pd.DataFrame(native, columns=list(names), copy=False)


def read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    metadata = parquet.read_metadata(path)
    check_size(metadata.num_rows, metadata.num_columns)
    # Whole numbers with gaps would otherwise become floats, and long ones would lose digits.
    table = parquet.read_table(path).to_pandas(integer_object_nulls=True)
    if named := [name for name in table.index.names if name is not None and name not in table]:
        table = table.reset_index(named)
    for name in [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]:
        column = table[name]
        if not is_numeric(column):
            table[name] = column.astype("str").astype("category")
        elif not loses_digits(column.astype(float)):
            table[name] = column.astype(float)
    return table


def is_arff(lines: list[str]) -> bool:
    statements = (line.strip().lower() for line in lines if line.strip()[:1] not in ("", "%"))
    return next(statements, "").startswith("@relation")


def read_arff(file: TextFile, lines: list[str], n_lines: int) -> pd.DataFrame:
    from scipy.io import arff

    width = sum(line.lstrip().lower().startswith("@attribute") for line in lines)
    check_size(n_lines, width)
    with file.open() as text:
        stream = io.StringIO("".join(_checked_arff_lines(text, width)))
    try:
        records, attributes = arff.loadarff(stream)
    except (NotImplementedError, StopIteration, IndexError, ValueError, arff.ArffError) as error:
        raise ValueError(
            f"This ARFF file cannot be read ({error}). Rows must be complete and not sparse, and "
            "attributes numeric, dates or nominal in ASCII. Otherwise save it as CSV."
        ) from error
    table = pd.DataFrame(records)
    for name, kind in zip(attributes.names(), attributes.types(), strict=True):
        if kind == "nominal":
            labels = table[name].astype("str")
            table[name] = labels.mask(labels == "?").astype("category")
    return table


def _checked_arff_lines(text: Iterable[str], width: int) -> Iterator[str]:
    """SciPy would drop a row's extra values, and stop at a space after a comma."""
    for number, line in enumerate(text, 1):
        if re.search("[@%{'\"]", line):  # no plain row of values
            yield line
        elif len(cells := line.split(",")) > width:
            raise ValueError(f"Line {number} has {len(cells)} values for {width} attributes.")
        else:
            yield ",".join(cell.strip() for cell in cells) + "\n"


def is_libsvm(lines: list[str]) -> bool:
    rows = [line for line in lines if line.strip()[:1] not in ("", "#")]
    return all(map(_LIBSVM_LINE.fullmatch, rows)) and any(map(_PAIR.search, rows))


def read_libsvm(file: TextFile, lines: list[str], n_lines: int) -> pd.DataFrame:
    """A column is named by its index in the file, so it has one name in every file."""
    from sklearn.datasets import load_svmlight_file

    check_size(n_lines, sum(line.count(":") for line in lines) // len(lines))
    with file.open() as text:
        stream = io.BytesIO(text.read().encode())
    x, y, queries = load_svmlight_file(stream, zero_based=True, query_id=True)
    check_size(*x.shape)
    table = pd.DataFrame(x.toarray(), columns=default_names(x.shape[1]), copy=False)
    if not table["x0"].any():  # most files count from 1
        table = table.drop(columns="x0")
    table = table.assign(**{"query_id": queries} if len(queries) else {}, target=y)
    table.attrs["sparse"] = True
    return table
