"""`select_columns`: all that `qjax select` does, as one call."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from qjax._checks import check_choice, check_count
from qjax._learning import find_units
from qjax.estimators import LightConeSelector
from qjax.tables import Coding, Target, read_table

from ._held_out import score_recipe
from ._model import Notify, TableModel
from ._recipe import HowMany, Recipe
from ._scores import HeldOutScores
from ._study import Column, Study, TargetKind, make_study

# The scored model's circuits and settings serve the saved one if they come from this many of the
# rows. A small table needs all its rows for them, and a long one has far more than were scored.
_FEWEST_ROWS_TO_REUSE, _LEAST_SHARE_TO_REUSE = 1000, 2 / 3
_UNIT_NOTES = {
    "groups": "The rows form {:,} groups",
    "copies": "Rows repeat, so they form {:,} sets of copies",
    "blocks": "The rows look like a series, so they form {:,} blocks of neighbours",
}


@dataclass(frozen=True, eq=False)
class ColumnSelection:
    """What `select_columns` found.

    Attributes:
        ranking: a row for each column, with its `importance` and `p_value`, and whether it is
            `relevant` and `selected`; the selected ones come first. A text column has the sum of
            its categories' importances and the least of their p-values.
        interactions: tuples of columns that act together, best first.
        target: the column to predict, with its `name`, `kind` and `values`.
        groups: the name of the column that grouped the rows, if any.
        notes: what was skipped, filled or assumed.
        selector: the fitted `LightConeSelector`, whose `p_cutoff_` decides what is relevant.
        coding: the `Coding` that made the selector's input.
        model: a `TableModel` on the selected columns, fitted on all rows; None without `fit_model`.
        scores: the `HeldOutScores`; None without `fit_model`, or where a note says why.
    """

    ranking: pd.DataFrame
    interactions: list[tuple[str, ...]]
    target: Target
    groups: str | None
    notes: list[str]
    selector: LightConeSelector
    coding: Coding
    model: TableModel | None = None
    scores: HeldOutScores | None = None

    @property
    def selected(self) -> list[str]:
        """The chosen columns, best first."""
        return list(self.ranking.index[self.ranking.selected])

    @property
    def relevant(self) -> list[str]:
        """The columns that the target depends on, alone or with others, best first."""
        return list(self.ranking.index[self.ranking.relevant])

    def to_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`: what `qjax select --json` prints."""
        target, selector = self.target, self.selector
        results = {
            "selected": self.selected,
            "relevant": self.relevant,
            "interactions": [list(columns) for columns in self.interactions],
            "importance": self.ranking.importance.to_dict(),
            "p_value": self.ranking.p_value.dropna().to_dict(),
            "p_cutoff": selector.p_cutoff_,
            "held_out_alignment": selector.held_out_alignment_,
            "n_rows": len(target.values),
            "n_features": len(self.ranking),
            "target": target.name,
            "target_kind": target.kind,
            "groups": self.groups,
            "n_units": selector.n_units_,
            "notes": self.notes,
        }
        if target.kind == "classes":
            results["class_counts"] = pd.Series(target.values.astype(str)).value_counts().to_dict()
        return results | ({"held_out_score": self.scores.to_json()} if self.scores else {})


def select_columns(
    table: pd.DataFrame | str | os.PathLike[str],
    target: Column = "target",
    *,
    target_kind: TargetKind = "auto",
    groups: Column | Literal[False] | None = None,
    ignore: Column | Iterable[Column] = (),
    keep: Column | Iterable[Column] = (),
    select: HowMany = "auto",
    alpha: float | None = None,
    kernel: Literal["projected", "fisher"] = "projected",
    method: Literal["held-out", "paper"] = "held-out",
    threshold: float | None = None,
    depth: int | None = None,
    fit_model: bool = True,
    notify: Notify | None = None,
    progress: bool = False,
    random_state: int | None = 0,
) -> ColumnSelection:
    """Find the columns of a table that predict its target, then fit and score a model on them.

    Args:
        table: a DataFrame, or a path or built-in name for `read_table`.
        target: the column to predict. Here and below, a column is a name or a position.
        target_kind: whether it holds "classes" or "numbers"; "auto" judges from the values.
        groups: the column whose values say which rows belong together. By default it is an
            identifier that recurs, if the table has one; False turns that off.
        ignore: columns to leave out.
        keep: columns that are never taken for identifiers.
        select: "auto" for a compact subset of the relevant columns, "all" of them, or a count.
        alpha, kernel, method, threshold, depth: as in `LightConeSelector`. Only the "held-out"
            method takes `alpha`, and only the "paper" method takes `threshold`.
        fit_model: whether to fit and score a model, which takes most of the time.
        notify: is called with each note as it arises; `print` will do.
        progress: whether to show progress bars.
        random_state: the seed of the folds and the starting angles.

    Returns:
        A `ColumnSelection`, with the `selected` and `relevant` columns, the `model` and its
        `scores`.
    """
    check_choice("target_kind", target_kind, ("auto", "classes", "numbers"))
    shared = {"kernel": kernel, "progress": progress, "random_state": random_state}
    shared |= {} if depth is None else {"depth": depth}
    recipe = Recipe(select, shared | _cut_options(method, alpha, threshold), shared)
    notes: list[str] = []

    def note(*texts: str) -> None:
        for text in texts:
            notes.append(text)
            if notify:
                notify(text)

    table = table if isinstance(table, pd.DataFrame) else read_table(table)
    note(*table.attrs.get("notes", ()))
    ignore, keep = ([c] if isinstance(c, str | int) else list(c) for c in (ignore, keep))
    study, assumed = make_study(table, target, target_kind, groups, ignore, keep)
    note(*assumed)
    coding = Coding.learn(study.features, keep=study.keep)
    x, filled = coding.apply(study.features)
    note(*coding.notes, *filled)
    if not isinstance(select, str) and check_count("select", select) > len(coding.columns):
        raise ValueError(f"Cannot select {select} columns of {len(coding.columns)}.")

    selector, ranking = recipe.choose(study, coding, x)
    if selector.unit_kind_ in _UNIT_NOTES:
        formed = _UNIT_NOTES[selector.unit_kind_].format(selector.n_units_)
        note(f"{formed}, which every test and score keeps whole.")
    if len(x) > selector.max_rows:
        note(f"Selected on a random {selector.max_rows:,} of the {len(x):,} rows.")
    interactions = _by_name(selector.interactions_, coding.sources)
    found = ColumnSelection(
        ranking, interactions, study.target, study.groups_column, notes, selector, coding
    )
    if not fit_model:
        return found

    if not found.selected:
        note("The model reads every column, as none was selected.")
    with warnings.catch_warnings():
        # Each fit would warn of it, by a row number that is not the table's.
        warnings.filterwarnings("ignore", "`y` has .* far from all the others")
        study, moved = study.tamed()
        note(*moved)
        model, scores = _scored_model(recipe, study, found, x, random_state, note)
    return replace(found, model=model, scores=scores)


def _scored_model(
    recipe: Recipe,
    study: Study,
    found: ColumnSelection,
    x: np.ndarray,
    random_state: int | None,
    note: Notify,
) -> tuple[TableModel, HeldOutScores | None]:
    units = find_units(x, study.target.values, study.has_classes, study.groups)
    if units.kind != "rows":  # so that every part of the table has the units of the whole
        study = replace(study, groups=units.labels)
    try:
        scores, scored = score_recipe(recipe, study, x, units, random_state)
    except ValueError as error:
        note(f"There is no held-out score, as the rows could not be split: {error}")
        return recipe.fit(study, found.coding, found.ranking), None
    enough = scores.training_rows >= max(_FEWEST_ROWS_TO_REUSE, _LEAST_SHARE_TO_REUSE * len(x))
    return recipe.fit(study, found.coding, found.ranking, scored if enough else None), scores


def _cut_options(method: str, alpha: float | None, threshold: float | None) -> dict[str, Any]:
    """Each method has its own cut-off. The other method's is refused, rather than ignored."""
    cuts = {"alpha": alpha, "threshold": threshold}
    own, other = ("threshold", "alpha") if method == "paper" else ("alpha", "threshold")
    if cuts[other] is not None:
        raise ValueError(f"`{other}` does not apply to the method {method!r}, which takes `{own}`.")
    return {"method": method} | ({} if cuts[own] is None else {own: cuts[own]})


def _by_name(interactions: list[tuple[int, ...]], sources: list[str]) -> list[tuple[str, ...]]:
    """Each set of table columns once. The categories of one column are no interaction."""
    named = (tuple(dict.fromkeys(np.take(sources, sorted(one)).tolist())) for one in interactions)
    return [columns for columns in dict.fromkeys(named) if len(columns) > 1]
