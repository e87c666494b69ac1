"""`qjax cluster`."""

import contextlib
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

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
_PLOT_FILES = ("cut.png", "costs.png", "dendrogram.png", "outcomes.png", "landscape.png")
_FILES = (MODEL_FILE, RESULTS_FILE, _LABELS_FILE, *_PLOT_FILES)
_MOST_PRINTED_COLUMNS = 20
_MOST_COMPARED_ROWS = 50_000
_DOMINANT_SHARE = 0.9  # of the variance; beyond it, the other columns hardly move a cut
_PAPER: dict[str, Any] = {
    "coreset_method": "sensitivity",
    "objective": 0,
    "optimizer": "nelder-mead",
    "depth": 1,
    "refine": False,
}


def run(args: Namespace) -> None:
    check_folder(args, _FILES)
    table, notes = open_table(args)
    keep, ignore = named(table, args.keep), named(table, args.ignore)
    if both := [name for name in keep if name in ignore]:
        raise ValueError(f"column {both[0]!r} is in both --keep and --ignore.")
    if table.attrs.get("built_in") and "target" not in keep + ignore:
        ignore.append("target")
        notes += tell("Left out 'target', the built-in table's label; --keep target uses it.")
    table = table.drop(columns=ignore)
    coding = Coding.learn(table, keep=keep)
    x, filled = coding.apply(table)
    notes += tell(*coding.notes, *filled, *_dominance(x, coding.names))

    model = _estimator(args)
    if args.backend:
        _agree_on_cost(model, args.yes)
    model.fit(x)

    results = {
        "inertia": model.inertia_,
        "unrefined_inertia": model.unrefined_inertia_,
        "refined": model.refine,
        "centers": model.cluster_centers_.tolist(),
        "sizes": np.bincount(model.labels_, minlength=args.clusters).tolist(),
        "n_rows": len(x),
        "columns": coding.names,
        "hit_rate": model.hit_rate_,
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


def _estimator(args: Namespace) -> qjax.CoresetKMeans:
    """Options that were not given keep the estimator's defaults, so that Python's are the same."""
    if args.solver == "exact" and (args.depth, args.shots) != (None, None):
        raise ValueError("--depth and --shots are QAOA's, and --solver exact does not use it.")
    given = {name: vars(args)[name] for name in ("coreset_size", "depth", "shots", "refine")}
    options = {name: value for name, value in given.items() if value is not None}
    if args.method == "paper":
        options = _PAPER | options
    return qjax.CoresetKMeans(
        args.clusters,
        solver=args.solver,
        backend=qjax.interop.Device(args.backend) if args.backend else None,
        random_state=args.seed,
        **options,
    )


def _dominance(x: np.ndarray, names: list[str]) -> list[str]:
    variances = x.var(axis=0)
    if len(names) < 2 or variances.max() <= _DOMINANT_SHARE * variances.sum():
        return []
    return [
        f"Column {names[variances.argmax()]!r} holds {variances.max() / variances.sum():.1%} of "
        "the variance, so the clusters mostly follow it. Columns are not rescaled; if it is an "
        "identifier, leave it out with --ignore."
    ]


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
    centres = pd.DataFrame(_written(np.array(results["centers"])), names).add_prefix("centre ")
    sizes = ", ".join(f"{size:,}" for size in results["sizes"])
    lines = [
        centres.to_string(max_rows=_MOST_PRINTED_COLUMNS),
        f"\n{results['n_rows']:,} rows in clusters of {sizes}; inertia {results['inertia']:.6g}.",
    ]
    if results["refined"] and len(results["sizes"]) > 1:
        lines.append(
            f"The first cuts alone reached {results['unrefined_inertia']:.6g}, before refinement "
            "by classical Lloyd steps and further cuts."
        )
    if results["best_probability"] is not None:
        lines.append(
            "Share of shots that give the first cut: {hit_rate:.2g} measured, "
            "{best_probability:.2g} for noiseless QAOA, {uniform_probability:.2g} for uniformly "
            "random bits.".format(**results)
        )
    return "\n".join(lines)


def _written(centers: np.ndarray) -> list[list[str]]:
    """Each column's values in five digits, or in enough to show a hundredth of the least gap."""
    gaps = pdist(centers, "chebyshev")
    step = gaps[gaps > 0].min(initial=np.inf) / 100
    digits = np.ceil(np.log10(np.clip(np.abs(centers).max(axis=0) / step, 1e5, 1e17)))
    return [
        [f"{value:.{count:.0f}g}" for value in column]
        for column, count in zip(centers.T, digits, strict=True)
    ]


def _save_plots(folder: Path, model: qjax.CoresetKMeans, x: np.ndarray, names: list[str]) -> None:
    if not model.splits_:
        return
    figures = [
        qjax.plots.coreset_cut(x, model.splits_[0], names=names),
        _cost_bars(model, x),
        qjax.plots.dendrogram(model.tree_),
    ]
    if model.hamiltonian_ is not None:
        figures.append(qjax.plots.outcome_histogram(model.splits_[0]))
        figures.append(qjax.plots.qaoa_landscape(model.hamiltonian_))
    for name, figure in zip(_PLOT_FILES, figures, strict=False):
        figure.savefig(folder / name, dpi=130)


def _cost_bars(model: Any, x: np.ndarray) -> Any:
    """This fit beside the paper's coresets, cut exactly and unrefined, and beside k-means."""
    from sklearn.cluster import KMeans

    sample = x[:: len(x) // _MOST_COMPARED_ROWS + 1]
    centers = {"this fit": model.cluster_centers_}
    if model.refine:
        centers["before refinement"] = model.tree_.centers[model.tree_.leaves]
    exact_cuts = partial(
        qjax.CoresetKMeans,
        model.n_clusters,
        coreset_size=len(model.coreset_),
        solver="exact",
        refine=False,
        random_state=model.random_state,
    )
    for label, method in (("the paper's coreset", "sensitivity"), ("uniform sample", "uniform")):
        # Every n-th row can leave fewer distinct rows than clusters; there is then no bar.
        with contextlib.suppress(ValueError):
            centers[label] = exact_cuts(coreset_method=method).fit(sample).cluster_centers_
    reference = KMeans(model.n_clusters, n_init=10, random_state=0).fit(sample).inertia_
    costs = {label: qjax.clustering.assign(sample, found)[1] for label, found in centers.items()}
    return qjax.plots.cost_bars(
        {k: cost / reference if reference else 1 for k, cost in costs.items()}
    )
