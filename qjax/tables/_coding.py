"""Columns of any kind as numbers: learned from training rows, applied to any table by name."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from ._cells import MISSING, as_numbers, holds_numbers, is_numeric, loses_digits, merged_spellings
from ._dates import as_days, holds_dates
from ._identifiers import has_id_name, is_whole, names_rows, numbers_rows
from ._labels import as_labels, label_cells, match_labels, spelling_notes
from ._names import as_list, counted, find_column, listed, match_name, suggestion

MAX_CATEGORIES = 20
# Version 1 has the same fields, but no two of its categories differ in letter case alone.
_VERSION = 2


@dataclass(frozen=True)
class _Column:
    name: str
    kind: Literal["number", "date", "category"]
    fill: float = 0.0  # the training median
    date_format: str = ""
    categories: list[str] = field(default_factory=list)  # the commonest first
    rare: list[str] = field(default_factory=list)  # seen, but with no output of their own

    @property
    def indicated(self) -> list[str]:
        """The categories that get an output. Of two, one says it all."""
        return self.categories[1:] if len(self.categories) == 2 else self.categories

    @property
    def outputs(self) -> list[str]:
        return [f"{self.name}={category}" for category in self.indicated] or [self.name]

    def encode(self, column: pd.Series) -> tuple[np.ndarray, int, list[str]]:
        """The outputs, the number of cells filled, and the unseen categories."""
        if self.kind != "category":
            dated = self.kind == "date"
            values = as_days(column, self.date_format)[0] if dated else as_numbers(column)
            missing = np.isnan(values)
            return np.where(missing, self.fill, values)[:, None], int(missing.sum()), []
        codes, cells = pd.factorize(label_cells(column))
        matches = match_labels(cells, self.categories + self.rare)
        # A last entry stands for the empty cells, whose code is -1.
        labels, spelt = np.array([*matches, None]), np.array([*cells, ""], dtype=object)
        unknown = np.array([label is None for label in labels])
        missing = unknown & np.isin(spelt, MISSING)
        labels[missing] = self.categories[0]
        outputs = np.equal.outer(labels, np.array(self.indicated, dtype=object)).astype(float)
        if len(self.indicated) == 1:
            outputs[unknown & ~missing] = 0.5  # 0 would claim the other category
        return outputs[codes], int(missing[codes].sum()), list(spelt[unknown & ~missing])


def is_identifier(column: pd.Series) -> bool:
    try:
        return _learn(column, kept=False) == "identifier"
    except ValueError:  # mistyped numbers or dates
        return False


def _learn(column: pd.Series, kept: bool) -> _Column | str:
    """How to encode a column, or what it is that makes it useless."""
    name = str(column.name)
    id_name = has_id_name(name) and not kept
    distinct = column.nunique()
    if distinct < 2:
        return "constant" if distinct else "empty"
    if is_numeric(column) or (not id_name and holds_numbers(column)):
        values = as_numbers(column)
        if not kept and numbers_rows(column, values):
            return "identifier"
        # An ID with fractions is a measurement, such as an inner diameter.
        named_code = id_name and is_whole(values[~np.isnan(values)])
        long_code = loses_digits(values) and merged_spellings(column, values)
        if not (named_code or (long_code and distinct <= MAX_CATEGORIES)):
            return _Column(name, "number", float(np.nanmedian(values)))
    elif holds_dates(column):
        days, date_format = as_days(column)
        return _Column(name, "date", float(np.nanmedian(days)), date_format)
    counts = as_labels(column).value_counts().sort_index()
    if len(counts) < 2:
        return "constant" if len(counts) else "empty"
    if (names_rows(counts) and not kept) or (id_name and len(counts) > MAX_CATEGORIES):
        return "identifier"
    ranked = list(counts.sort_values(ascending=False, kind="stable").index)
    return _Column(
        name, "category", categories=ranked[:MAX_CATEGORIES], rare=ranked[MAX_CATEGORIES:]
    )


@dataclass(frozen=True)
class Coding:
    """A fixed map from a table's columns to a matrix of finite floats.

    >>> coding = Coding.learn(pd.DataFrame({"mass": [1, 2, 6], "sex": ["f", "m", "f"]}))
    >>> coding.names, coding.sources
    (['mass', 'sex=m'], ['mass', 'sex'])
    >>> coding.apply(pd.DataFrame({"Sex": ["M"], "mass": [None]}))[0]
    array([[2., 1.]])
    """

    _columns: list[_Column]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def learn(cls, table: pd.DataFrame, *, keep: Iterable[str | int] = ()) -> Coding:
        """Fix every choice from the training rows.

        Args:
            table: the training rows, without the target.
            keep: columns that are never taken for identifiers.

        Returns:
            The coding. Its `notes` say what was left out, and how text and dates are read.
        """
        if table.columns.has_duplicates:
            repeated = table.columns[table.columns.duplicated()]
            raise ValueError(f"The table has more than one column named {listed(repeated)}.")
        table = table.rename(columns=str)
        kept = {find_column(table.columns, name) for name in as_list(keep)}
        learned = {name: _learn(table[name], name in kept) for name in table.columns}
        columns = [column for column in learned.values() if isinstance(column, _Column)]
        notes = [
            f"Left out {counted(len(names), f'{reason} column')}: {listed(names)}."
            for reason in ("identifier", "constant", "empty")
            if (names := [name for name in learned if learned[name] == reason])
        ]
        if not columns:
            raise ValueError(" ".join(["No column is left to learn from.", *notes]))
        for column in columns:
            if column.kind == "date":
                notes.append(f"Read {column.name!r} as dates, counted in days.")
            elif column.kind == "category":
                pooled = f" Pooled {len(column.rare):,} rarer ones." if column.rare else ""
                notes.append(
                    f"Encoded {column.name!r} as {len(column.categories)} categories: "
                    f"{listed(column.categories)}.{pooled}"
                )
                notes += spelling_notes(table[column.name])
        return cls(columns, notes)

    @property
    def columns(self) -> list[str]:
        """The table columns that are read."""
        return [column.name for column in self._columns]

    @property
    def text_columns(self) -> list[str]:
        """The table columns that are read as categories: pass them to `read_table` as `text`."""
        return [column.name for column in self._columns if column.kind == "category"]

    @property
    def names(self) -> list[str]:
        """The name of each output, such as `mass` or `island=Dream`."""
        return [name for column in self._columns for name in column.outputs]

    @property
    def sources(self) -> list[str]:
        """The table column behind each output."""
        return [column.name for column in self._columns for _ in column.outputs]

    def restrict(self, columns: Iterable[str]) -> Coding:
        """The coding of some columns alone.

        Args:
            columns: names from `self.columns`.

        Returns:
            A coding that reads only those, in their original order.
        """
        wanted = {find_column(self.columns, name) for name in as_list(columns)}
        return Coding([column for column in self._columns if column.name in wanted])

    def apply(self, table: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
        """Encode a table, row for row.

        Args:
            table: any rows that have the coding's columns, in any order, beside any others.

        Returns:
            The matrix, of shape (rows, outputs), and notes on cells that were filled or new.
        """
        if table.attrs.get("sparse"):  # a libsvm file does not mention a column of zeros
            indexed = [name for name in self.columns if re.fullmatch(r"x\d+", name)]
            table = table.reindex(columns=table.columns.union(indexed), fill_value=0.0)
        available = list(table.columns)
        found = {name: match_name(available, name) for name in self.columns}
        if absent := [name for name, match in found.items() if match is None]:
            spare = [name for name in available if name not in found.values()]
            raise ValueError(
                f"The table lacks {counted(len(absent), 'column')} that the model reads: "
                f"{listed(absent, 20)}. {suggestion(spare, absent[0]) if spare else ''}".strip()
            )
        matrix = np.empty((len(table), len(self.names)), order="F")
        start, filled, notes = 0, {}, []
        for column in self._columns:
            outputs, n_filled, unseen = column.encode(table[found[column.name]])
            matrix[:, start : start + outputs.shape[1]] = outputs
            start += outputs.shape[1]
            if n_filled:
                filled[column.name] = n_filled
            if unseen:
                notes.append(
                    f"Column {column.name!r} holds categories that the training rows did not: "
                    f"{listed(unseen)}. They count as none of the known ones."
                )
        if filled:
            notes.append(
                f"Filled {counted(sum(filled.values()), 'missing cell')} in {listed(filled)} "
                "with the training rows' median or commonest category."
            )
        return matrix, notes

    def to_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`."""
        columns = [asdict(column) for column in self._columns]
        return {"version": _VERSION, "columns": columns, "notes": list(self.notes)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Coding:
        """The coding that `to_json` gave as `data`, in this or an earlier version of qjax."""
        try:
            if data["version"] not in range(1, _VERSION + 1):
                raise ValueError(
                    f"it has version {data['version']!r}, and this qjax reads up to {_VERSION}"
                )
            columns = [_Column(**column) for column in data["columns"]]
            for column in columns:
                kinds = ["category"] if column.categories else ["number", "date"]
                if column.kind not in kinds or not np.isfinite(column.fill):
                    raise ValueError(f"the entry for {column.name!r} is damaged")
            return cls(columns, list(data["notes"]))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The saved column coding cannot be read: {error}.") from error
