"""`qjax select`."""

from argparse import Namespace

import numpy as np
import pandas as pd

from qjax.analysis import ColumnSelection, select_columns
from qjax.tables import find_column

from ._shared import (
    MODEL_FILE,
    RESULTS_FILE,
    as_json,
    check_folder,
    load_table,
    output_folder,
    printable,
    provenance,
    tell,
)
from ._wording import MOST_INTERACTIONS, p_value_text, score_lines

_REPORT_FILE = "report.html"
_FILES = (MODEL_FILE, RESULTS_FILE, _REPORT_FILE)
_MOST_PRINTED_ROWS = 40
_PASSED_ON = (
    "groups",
    "ignore",
    "keep",
    "select",
    "alpha",
    "kernel",
    "method",
    "threshold",
    "depth",
)


def run(args: Namespace) -> None:
    check_folder(args, _FILES)
    table = load_table(args)
    found = select_columns(
        table,
        _target_column(table, args.target),
        target_kind=args.target_kind or "auto",
        **{name: getattr(args, name) for name in _PASSED_ON},
        fit_model=args.out is not None,
        notify=tell,
        progress=True,
        random_state=args.seed,
    )
    cut = "threshold" if args.method == "paper" else "alpha"
    setattr(args, cut, getattr(found.selector, cut))  # its default is an option that was used
    results = found.to_json() | provenance(args)
    print(as_json(results) if args.json else _summary(found), flush=True)
    if found.model:
        from ._report import render_report  # Matplotlib is slow to import

        report = render_report(found, results)
        with output_folder(args, _FILES) as folder:
            found.model.save(folder / MODEL_FILE)
            (folder / RESULTS_FILE).write_text(as_json(results), encoding="utf-8")
            (folder / _REPORT_FILE).write_text(report, encoding="utf-8")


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


def _summary(found: ColumnSelection) -> str:
    n_columns, cutoff = len(found.ranking), found.selector.p_cutoff_
    lines = [*_ranking_lines(found.ranking), ""]
    if found.selected:
        names = ", ".join(found.selected)
        lines.append(f"Selected {len(found.selected)} of {n_columns} columns: {names}")
    if not found.relevant:
        lines.append("There is too little evidence to call any column relevant.")
    elif cutoff is not None:
        spare = any(name not in found.selected for name in found.relevant)
        marked = "; + marks those that were not selected" if spare else ""
        lines.append(f"Relevant, at p <= {cutoff:.2g}: {len(found.relevant)}{marked}.")
    if found.interactions:
        shown = [" & ".join(columns) for columns in found.interactions[:MOST_INTERACTIONS]]
        rest = len(found.interactions) - len(shown)
        lines.append(f"Interactions: {'; '.join(shown)}" + f"; and {rest} more" * bool(rest))
    lines.append(f"Held-out alignment: {found.selector.held_out_alignment_:.3f}")
    if found.scores:
        lines.append(f"Held-out {found.scores.metric}, with its 95% interval:")
        lines += [
            f"  {value} ({span})  {model}" for model, value, span in score_lines(found.scores)
        ]
    return "\n".join(map(printable, lines))


def _ranking_lines(ranking: pd.DataFrame) -> list[str]:
    shown = ranking[ranking.selected | (np.arange(len(ranking)) < _MOST_PRINTED_ROWS)]
    width = max(len("column"), *(len(printable(name)) for name in shown.index))
    lines = [f"  {'column':<{width}}  importance" + "  p-value" * bool(ranking.p_value.count())]
    for name, importance, p_value, relevant, selected in shown.itertuples():
        mark = "*" if selected else "+" if relevant else " "
        line = f"{mark} {printable(name):<{width}}  {importance:10.3f}  {p_value_text(p_value)}"
        lines.append(line.rstrip())
    if hidden := len(ranking) - len(shown):
        lines.append(f"  ... and {hidden} more")
    return lines
