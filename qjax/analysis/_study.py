"""The rows to learn from: their columns, their target, and the groups that they come in."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from qjax._learning import without_wild_targets
from qjax.tables import Target, find_column, group_codes, recurring_identifier, split_target

Column = str | int
TargetKind = Literal["auto", "classes", "numbers"]


@dataclass(frozen=True, eq=False)
class Study:
    features: pd.DataFrame
    target: Target
    keep: list[str]
    groups: np.ndarray | None
    groups_column: str | None

    @property
    def has_classes(self) -> bool:
        return self.target.kind == "classes"

    def tamed(self) -> tuple[Study, list[str]]:
        """With wild target values moved as the regressor moves them, and a note if there are any.

        One such value would otherwise spoil the baselines, or if it is held out, every score.
        """
        y = self.target.values
        if self.has_classes or not (wild := (tame := without_wild_targets(y)) != y).any():
            return self, []
        place = f"{self.features.index.name or 'row'} {self.features.index[wild][0]}"
        note = (
            f"In every model and score, values of {self.target.name!r} that lie far from all the "
            f"others count as the nearest other: {wild.sum():,} in all, the first {y[wild][0]:g} "
            f"in {place}."
        )
        return replace(self, target=replace(self.target, values=tame)), [note]

    def take(self, rows: np.ndarray) -> Study:
        return replace(
            self,
            features=self.features.iloc[rows],
            target=replace(self.target, values=self.target.values[rows]),
            groups=None if self.groups is None else self.groups[rows],
        )


def make_study(
    table: pd.DataFrame,
    target: Column,
    kind: TargetKind,
    groups: Column | Literal[False] | None,
    ignore: list[Column],
    keep: list[Column],
) -> tuple[Study, list[str]]:
    """Give each column its one role, and say what was assumed."""
    table = table.rename(columns=str)
    target = find_column(table.columns, target)
    ignored, kept = ([find_column(table.columns, c) for c in given] for given in (ignore, keep))
    column = None if groups is None or groups is False else find_column(table.columns, groups)
    if target in (column, *ignored, *kept):
        raise ValueError(f"{target!r} is the target, so it cannot be ignored, kept or grouped by.")
    if twice := [name for name in kept if name in (column, *ignored)]:
        raise ValueError(f"{twice[0]!r} cannot be kept as a feature, and also be left out.")

    features, found = split_target(table, target, kind=None if kind == "auto" else kind)
    notes = list(found.notes)
    if groups is None and (column := recurring_identifier(features, keep=kept)):
        notes.append(
            f"Grouped the rows by {column!r}, an identifier whose values recur. If its rows are "
            "independent, add --no-groups (`groups=False`)."
        )
    codes = None
    if column is not None:
        codes = group_codes(features[column])
        ignored.append(column)
        if n_missing := features[column].isna().sum():
            notes.append(f"Rows with no {column!r} are groups of their own: {n_missing:,}.")
    return Study(features.drop(columns=ignored), found, kept, codes, column), notes
