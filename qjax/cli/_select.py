"""`qjax select`."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import qjax
from qjax.tables import Coding, Target, find_column, split_target

from ._shared import (
    MODEL_FILE,
    RESULTS_FILE,
    as_json,
    check_folder,
    named,
    open_table,
    output_folder,
    printable,
    provenance,
    tell,
)

_REPORT_FILE = "report.html"
_FILES = (MODEL_FILE, RESULTS_FILE, _REPORT_FILE)
_MOST_PRINTED_ROWS = 40


class _Choice(NamedTuple):
    coding: Coding
    selector: Any
    ranking: pd.DataFrame  # a row for each of the table's own columns, best first
    notes: list[str]

    @property
    def selected(self) -> list[str]:
        return list(self.ranking.index[self.ranking.selected])


def run(args: Namespace) -> None:
    check_folder(args, _FILES)
    table, notes = open_table(args)
    ignored, args.keep = named(table, args.ignore), named(table, args.keep)
    table, target = split_target(table, _target_column(table, args.target), kind=args.target_kind)
    table = table.drop(columns=ignored, errors="ignore")
    notes += tell(*target.notes)
    choice = _choose(args, table, target.values, target.kind)
    notes += tell(*choice.notes)

    ranking = choice.ranking
    results = {
        "selected": choice.selected,
        "importance": ranking.importance.to_dict(),
        "p_value": ranking.p_value.dropna().to_dict(),
        "held_out_alignment": choice.selector.held_out_alignment_,
        "n_rows": len(table),
        "n_features": len(ranking),
        "target": target.name,
        "target_kind": target.kind,
        "notes": notes,
    } | provenance(args)
    if not args.json:
        print(_summary(ranking, results), flush=True)
    if args.out:
        _save(args, table, target, choice, results)
    if args.json:
        print(as_json(results))


def _target_column(table: pd.DataFrame, target: str | None) -> str:
    try:
        return find_column(table.columns, "target" if target is None else target)
    except ValueError:
        if target is not None:
            raise
        raise ValueError(
            "Say which column to predict with --target NAME, or --target -1 for the last, "
            f"{table.columns[-1]!r}."
        ) from None


def _choose(args: Namespace, table: pd.DataFrame, y: np.ndarray, kind: str) -> _Choice:
    coding = Coding.learn(table, keep=[name for name in args.keep if name in table])
    x, notes = coding.apply(table)
    options = {name: getattr(args, name) for name in ("kernel", "method", "depth", "threshold")}
    selector = qjax.LightConeSelector(
        **options, target_kind=kind, progress=True, random_state=args.seed
    )
    if len(x) > selector.max_rows:
        notes.append(f"Selected on a random {selector.max_rows:,} of the {len(x):,} rows.")
    selector.fit(x, y)
    outputs = pd.DataFrame(
        {
            "importance": selector.feature_importances_,
            "p_value": np.nan if selector.p_values_ is None else selector.p_values_,
            "selected": selector.get_support(),
        }
    )
    ranking = outputs.groupby(np.array(coding.sources), sort=False).agg(
        {"importance": "sum", "p_value": "min", "selected": "any"}
    )
    ranking = ranking.sort_values("importance", ascending=False, kind="stable")
    return _Choice(coding, selector, ranking, coding.notes + notes)


def _summary(ranking: pd.DataFrame, results: dict[str, Any]) -> str:
    shown = ranking[ranking.selected | (np.arange(len(ranking)) < _MOST_PRINTED_ROWS)]
    width = max(len("column"), *(len(printable(name)) for name in shown.index))
    lines = [f"  {'column':<{width}}  importance" + "  p-value" * bool(results["p_value"])]
    for name, importance, p_value, selected in shown.itertuples():
        evidence = (
            "" if np.isnan(p_value) else "  <1e-16" if p_value < 1e-16 else f"  {p_value:.2g}"
        )
        lines.append(f"{' *'[selected]} {printable(name):<{width}}  {importance:10.3f}{evidence}")
    if hidden := len(ranking) - len(shown):
        lines.append(f"  ... and {hidden} more")
    if selected := results["selected"]:
        names = printable(", ".join(selected))
        lines.append(f"\nSelected {len(selected)} of {len(ranking)} columns: {names}")
    else:
        lines.append("\nFound no signal: no column is selected.")
    return "\n".join([*lines, f"Held-out alignment: {results['held_out_alignment']:.3f}"])


def _fit_model(
    args: Namespace, table: pd.DataFrame, y: np.ndarray, kind: str, choice: _Choice
) -> tuple[Coding, Any]:
    coding = choice.coding.restrict(choice.selected or choice.coding.columns)
    estimator = qjax.LightConeClassifier if kind == "classes" else qjax.LightConeRegressor
    model = estimator(args.kernel, depth=args.depth or 2, progress=True, random_state=args.seed)
    return coding, model.fit(coding.apply(table)[0], y)


def _held_out_scores(args: Namespace, table: pd.DataFrame, target: Target) -> dict[str, Any]:
    """The whole recipe, selection too, run again without the rows that it is scored on."""
    from qjax.estimators import held_out_split, tuned_rbf

    y, classes = target.values, target.kind == "classes"
    rows, held_out = held_out_split(Coding.learn(table).apply(table)[0], y, classes, args.seed)
    training, test = table.iloc[np.sort(rows)], table.iloc[held_out]
    y_train = y[np.sort(rows)]
    choice = _choose(args, training, y_train, target.kind)
    baseline = tuned_rbf(choice.coding.apply(training)[0], y_train, classes)
    models = {
        "qjax": _fit_model(args, training, y_train, target.kind, choice),
        "baseline": (choice.coding, baseline),
    }
    scores = {
        k: model.score(coding.apply(test)[0], y[held_out]) for k, (coding, model) in models.items()
    }
    metric = "accuracy" if classes else "R²"
    return {"metric": metric, "training_rows": len(rows), "test_rows": len(held_out)} | scores


def _save(
    args: Namespace, table: pd.DataFrame, target: Target, choice: _Choice, results: dict[str, Any]
) -> None:
    from ._report import render_report

    if not choice.selected:
        results["notes"] += tell("The saved model reads every column, as none was selected.")
    tell("Fitting the model, and scoring it on held-out rows.")
    coding, model = _fit_model(args, table, target.values, target.kind, choice)
    results["held_out_score"] = score = _held_out_scores(args, table, target)
    tell("Held-out {metric}: {qjax:.3f}; a tuned RBF machine has {baseline:.3f}.".format(**score))
    report = render_report(results, choice.ranking, choice.selector.fit_, choice.coding.names)
    with output_folder(args, _FILES) as folder:
        metadata = {"coding": coding.to_json(), "target": target.name}
        qjax.save(model, folder / MODEL_FILE, metadata=metadata)
        (folder / RESULTS_FILE).write_text(as_json(results), encoding="utf-8")
        (folder / _REPORT_FILE).write_text(report, encoding="utf-8")
