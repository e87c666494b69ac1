"""Run benchmarks on whatever device JAX has; print their tables and save them as JSON."""

import argparse
import importlib
import json
import os
import pkgutil
from pathlib import Path

import jax

from benchmarks.harness import Options

PREFIX = "bench_"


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
        tables = importlib.import_module(f"benchmarks.{PREFIX}{name}").run(options)
        for title, table in tables.items():
            print(f"\n{title}\n{table.to_string(index=False, float_format='{:.4g}'.format)}")
        records = {title: json.loads(t.to_json(orient="records")) for title, t in tables.items()}
        (args.out / f"{name}.json").write_text(json.dumps(machine | {"tables": records}, indent=1))
        jax.clear_caches()


if __name__ == "__main__":
    main()
