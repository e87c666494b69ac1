"""`qjax cluster`."""

import contextlib
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import qjax
from qjax.tables import Coding, write_csv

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

_LABELS_FILE = "labels.csv"
_PLOT_FILES = ("cut.png", "costs.png", "outcomes.png", "landscape.png")
_FILES = (MODEL_FILE, RESULTS_FILE, _LABELS_FILE, *_PLOT_FILES)
_MOST_PRINTED_COLUMNS = 20
_MOST_COMPARED_ROWS = 50_000


def run(args: Namespace) -> None:
    check_folder(args, _FILES)
    table, notes = open_table(args)
    keep, table = named(table, args.keep), table.drop(columns=named(table, args.ignore))
    coding = Coding.learn(table, keep=[name for name in keep if name in table])
    x, filled = coding.apply(table)
    notes += tell(*coding.notes, *filled)

    model = qjax.CoresetKMeans(
        args.clusters,
        coreset_size=args.coreset_size,
        solver=args.solver,
        depth=(1 if args.backend else 4) if args.depth is None else args.depth,
        shots=args.shots,
        backend=qjax.interop.Device(args.backend) if args.backend else None,
        random_state=args.seed,
    )
    if args.backend:
        _agree_on_cost(model, args.yes)
    model.fit(x)

    results = {
        "inertia": model.inertia_,
        "centers": model.cluster_centers_.tolist(),
        "sizes": np.bincount(model.labels_, minlength=args.clusters).tolist(),
        "n_rows": len(x),
        "columns": coding.names,
        "best_probability": model.best_probability_,
        "uniform_probability": model.uniform_probability_,
        "notes": notes,
    } | provenance(args)
    print(as_json(results) if args.json else _summary(results), flush=True)
    if args.out:
        with output_folder(args, _FILES) as folder:
            qjax.save(model, folder / MODEL_FILE, metadata={"coding": coding.to_json()})
            (folder / RESULTS_FILE).write_text(as_json(results), encoding="utf-8")
            labels = pd.DataFrame({"line": table.index, "cluster": model.labels_})
            write_csv(labels, folder / _LABELS_FILE)
            _save_plots(folder, model, x, coding.names)


def _agree_on_cost(model: Any, agreed: bool) -> None:
    tell(f"On {model.backend.name}: {model.backend_cost()}")
    if agreed or not model.backend.is_real:
        return
    print(
        "This is a real device, and its time costs money. Go on? [y/N] ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise RuntimeError("nothing was submitted. Answer y, or add --yes.")


def _summary(results: dict[str, Any]) -> str:
    names = [printable(name) for name in results["columns"]]
    centres = pd.DataFrame(results["centers"], columns=names).T.add_prefix("centre ")
    sizes = ", ".join(f"{size:,}" for size in results["sizes"])
    lines = [
        centres.to_string(float_format="{:.5g}".format, max_rows=_MOST_PRINTED_COLUMNS),
        f"\n{results['n_rows']:,} rows in clusters of {sizes}; inertia {results['inertia']:.6g}.",
    ]
    if results["best_probability"] is not None:
        lines.append(
            "A noiseless QAOA shot gives the first cut with probability {best_probability:.2g}; "
            "a uniformly random one, {uniform_probability:.2g}.".format(**results)
        )
    return "\n".join(lines)


def _save_plots(folder: Path, model: Any, x: np.ndarray, names: list[str]) -> None:
    if not model.splits_:
        return
    figures = [qjax.plots.coreset_cut(x, model.splits_[0], names=names), _cost_bars(model, x)]
    if model.hamiltonian_ is not None:
        figures.append(qjax.plots.outcome_histogram(model.splits_[0]))
        figures.append(qjax.plots.qaoa_landscape(model.hamiltonian_))
    for name, figure in zip(_PLOT_FILES, figures, strict=False):
        figure.savefig(folder / name, dpi=130)


def _cost_bars(model: Any, x: np.ndarray) -> Any:
    """This fit beside the paper's coresets, each cut exactly, and scikit-learn's k-means."""
    from sklearn.cluster import KMeans

    sample = x[:: len(x) // _MOST_COMPARED_ROWS + 1]
    others = {"this fit": model}
    for label, method in (("the paper's coreset", "sensitivity"), ("uniform sample", "uniform")):
        options = model.get_params() | {"solver": "exact", "backend": None}
        # A uniform sample can miss a rare cluster altogether; it then gets no bar.
        with contextlib.suppress(ValueError):
            others[label] = qjax.CoresetKMeans(**options | {"coreset_method": method}).fit(sample)
    reference = KMeans(model.n_clusters, n_init=10, random_state=0).fit(sample).inertia_
    costs = {label: -other.score(sample) for label, other in others.items()}
    return qjax.plots.cost_bars(
        {k: cost / reference if reference else 1 for k, cost in costs.items()}
    )
