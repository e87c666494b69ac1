"""Run benchmarks on whatever device JAX has; print their tables and save JSON and plots."""

import argparse
import importlib
import json
import os
import pkgutil
from pathlib import Path

import jax
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.harness import Options

PREFIX = "bench_"


def plot_ratios(tables: dict[str, pd.DataFrame], path: Path) -> None:
    """A panel for each table that compares speeds."""
    panels = [
        (title, t, name) for title, t in tables.items() for name in t if name.startswith("times ")
    ]
    if not panels:
        return
    heights = [2 + len(table) for _, table, _ in panels]
    figure = Figure(figsize=(8, 0.35 * sum(heights)), layout="constrained")
    axes = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for ax, (title, table, name) in zip(axes, panels, strict=True):
        labels = table.drop(columns="range", errors="ignore").select_dtypes(exclude=float)
        ax.bar_label(ax.barh(range(len(table)), table[name]), fmt="%.1f", padding=2)
        ax.set_yticks(range(len(table)), [" / ".join(row) for row in labels.to_numpy(str)])
        ax.axvline(1, color="k", linewidth=1)
        ax.set(title=f"{title}: {name}", ylim=(len(table) - 0.5, -0.5))
        ax.margins(x=0.1)
    figure.savefig(path, dpi=120)


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [m.name.removeprefix(PREFIX) for m in modules if m.name.startswith(PREFIX)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(names)}")
    parser.add_argument("--out", type=Path, default=Path("benchmark-results"))
    parser.add_argument("--quick", action="store_true", help="fewer seeds and smaller sizes")
    parser.add_argument("--table", type=Path, action="append", default=[], help="a table to add")
    args = parser.parse_args()
    if unknown := sorted(set(args.names) - set(names)):
        parser.error(f"no benchmark named {', '.join(unknown)}; choose from {', '.join(names)}")

    args.out.mkdir(parents=True, exist_ok=True)
    options = Options(args.out, args.quick, tuple(args.table))
    machine = {
        "device": jax.devices()[0].device_kind,
        "cpu_cores": os.cpu_count(),
        "jax": jax.__version__,
    }
    print(machine)
    for name in args.names or names:
        tables, records = {}, {}
        for title, table in importlib.import_module(f"benchmarks.{PREFIX}{name}").run(options):
            text = table.to_string(index=False, float_format="{:.4g}".format)
            print(f"\n{title}\n{text}", flush=True)
            tables[title], records[title] = table, json.loads(table.to_json(orient="records"))
            results = json.dumps(machine | {"tables": records}, indent=1)
            (args.out / f"{name}.json").write_text(results)
        plot_ratios(tables, args.out / f"{name}.png")
        jax.clear_caches()


if __name__ == "__main__":
    main()
