"""What the cells of a column mean: missing values or numbers."""

import re
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import pandas as pd

_SPREADSHEET_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"]
MISSING = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "NULL", "null", *_SPREADSHEET_ERRORS]
# Among words these can be real categories, such as a treatment of "None".
MISSING_NUMBER = ["none", "na", "n/a", "n.a.", "nan", "null", "missing", "-", "--", "–", "—", "."]

MOST_LABELS = 200  # a column of more distinct numbers than this holds no class codes
_EXACT_IN_FLOAT = 2**53
_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal")
_CODE = r"-?(?:\d+\.\d*[1-9]\d*|\d{16,})"
_SUPERSCRIPT = r"\d[²³¹⁰⁴-⁹⁻]"  # a power or a footnote, which NFKC would join to the digits

_UNIT = r"^[$€£¥] ?| ?[$€£¥%‰]$| ?°[CF]?$| [A-Za-zμ][A-Za-zμ/]*[23]?$|[kmcμ]?[gm]$"


def _number_pattern(decimal: str) -> str:
    grouping = "[, '’]" if decimal == "." else "[. '’]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)"
    return (
        rf"[-+]?(?:(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)"
    )


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells prove to be the decimal one. 1,234 proves nothing; 1,23 does."""
    point, comma = (re.compile(_number_pattern(mark)) for mark in ".,")
    lead = sum(bool(point.fullmatch(cell)) - bool(comma.fullmatch(cell)) for cell in cells)
    return None if lead == 0 else "." if lead > 0 else ","


def place(column: pd.Series, wrong: pd.Series | np.ndarray) -> str:
    """The start of a message about the first wrong cell."""
    first = int(np.argmax(wrong))
    row = "line" if column.index.name == "line" else "row"
    return (
        f"Column {column.name!r} holds {str(column.iloc[first])!r} in {row} {column.index[first]}"
    )


def is_numeric(column: pd.Series) -> bool:
    """True and false are labels, so that a gap in the column does not change its kind."""
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in _NUMBER_KINDS
    return column.dtype.kind in "iuf"


def loses_digits(numbers: pd.Series | np.ndarray) -> bool:
    """Whether whole numbers of this size may have been rounded to fit in floats."""
    return bool((np.abs(numbers) >= _EXACT_IN_FLOAT).any())


def merged_spellings(column: pd.Series, numbers: pd.Series | np.ndarray) -> list[str]:
    """Cells that could be different labels but are one float: 1.1 and 1.10, or long codes."""
    if not loses_digits(numbers) and len(pd.unique(numbers)) > MOST_LABELS:
        return []
    cells = pd.DataFrame({"text": as_text(column), "number": numbers}).drop_duplicates()
    cells = cells[cells.text.str.fullmatch(_CODE)]
    repeated = cells.number[cells.number.duplicated()]
    return list(cells.text[cells.number == repeated.iloc[0]]) if len(repeated) else []


def as_text(column: pd.Series) -> pd.Series:
    text = column.astype("str").str.strip()
    return text.mask(text.isin(MISSING))


def _parse(text: pd.Series, decimal: str) -> pd.Series:
    valid = text.where(text.str.fullmatch(_number_pattern(decimal)))
    bare = valid.str.replace(f"[^-+0-9A-Za-z{decimal}]", "", regex=True)
    return bare.str.replace(",", ".").astype(float)


def _without_unit(text: pd.Series) -> pd.Series:
    """Where most cells carry a unit, remove the commonest, and blank the cells that lack it."""
    units = text.dropna().head(100).str.extract(f"({_UNIT})")[0]
    if 2 * units.count() <= len(units):
        return text
    unit = units.mode().iloc[0]
    bare = text.str.removeprefix(unit).str.removesuffix(unit)
    return bare.where(bare != text)


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | float | Decimal) and not isinstance(cell, bool)


def read_numbers(column: pd.Series, decimal: str | None = None) -> tuple[pd.Series, pd.Series]:
    """The cells as floats, and a mask of those that are neither a number nor missing."""
    if is_numeric(column):
        return column.astype(float), pd.Series(False, column.index)
    if column.dtype == object and (typed := column.map(_is_number).astype(bool)).any():
        # In a workbook, only the cells of text need reading.
        numbers, stray = read_numbers(column.mask(typed).astype("str"), decimal)
        return numbers.mask(typed, column.where(typed).astype(float)), stray
    text = as_text(column).str.replace(_SUPERSCRIPT, "^", regex=True).str.normalize("NFKC")
    text = text.mask(text.str.lower().isin(MISSING_NUMBER)).str.replace("−", "-")
    text = text.str.replace(r"^\((.*\d)\)$", r"-\1", regex=True)  # accountants' (5)
    text = text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    bare = _without_unit(text)
    point, comma = _parse(bare, "."), _parse(bare, ",")
    if point.count() != comma.count():
        decimal = "." if point.count() > comma.count() else ","
    elif decimal is None and (differ := point.notna() & (point != comma)).any():
        raise ValueError(
            f"{place(column, differ)}, and no cell shows whether that mark is for decimals or "
            "thousands. Save the numbers without thousands marks, and with a decimal point."
        )
    numbers = comma if decimal == "," else point
    return numbers, text.notna() & numbers.isna()


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column is meant as numbers, though a few cells may be mistyped."""
    if column.dtype == "category":
        return False
    numbers, stray = read_numbers(column)
    if not stray.any():
        return bool(numbers.count())
    words = column[stray.to_numpy()].value_counts().loc[lambda counts: counts > 0]
    if numbers.nunique() <= 10 and words.min() >= max(3, len(column) / 100):
        return False  # a short scale, such as 1, 2, 3+
    few_words = len(words) <= 3 and numbers.nunique() > len(words)
    with_any_unit = as_text(column).str.fullmatch(rf"-?\d+(?:[.,]\d+)?(?:{_UNIT})?").sum()
    mostly_numbers = max(numbers.count(), with_any_unit) >= 0.8 * (numbers.count() + stray.sum())
    return bool(mostly_numbers or few_words)


def as_numbers(column: pd.Series) -> np.ndarray:
    """Finite floats, with NaN for missing cells."""
    numbers, stray = read_numbers(column)
    if (wrong := stray | np.isinf(numbers)).any():
        raise ValueError(
            f"{place(column, wrong)}, where a finite number is expected. "
            "Correct the cell, or leave it empty."
        )
    return numbers.to_numpy()
