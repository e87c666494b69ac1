"""What the commands share: reading the table, talking to the user, and writing a folder."""

import json
import platform
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from qjax.tables import find_column, read_table

MODEL_FILE, RESULTS_FILE = "model.qjax", "results.json"


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def tell(*notes: str) -> list[str]:
    """Say what is being done, on standard error."""
    for note in notes:
        print(printable(note), file=sys.stderr, flush=True)
    return list(notes)


def load_table(args: Namespace, **options: Any) -> pd.DataFrame:
    options |= {"header": args.header, "sheet": args.sheet, "encoding": args.encoding}
    return read_table(args.table, **options)


def open_table(args: Namespace, **options: Any) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the notes on reading it, which are told."""
    table = load_table(args, **options)
    return table, tell(*table.attrs["notes"])


def named(table: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    return [find_column(table.columns, column) for column in columns]


def provenance(args: Namespace) -> dict[str, Any]:
    """What it takes to get the same result again."""
    packages = ("qjax-lightcone", "jax", "optax", "osqp", "numpy", "scikit-learn")
    versions = {"python": platform.python_version()} | {name: version(name) for name in packages}
    output_only = ("table", "json", "out", "overwrite", "yes")
    given = {name: value for name, value in vars(args).items() if value not in (None, [])}
    options = {name: value for name, value in given.items() if name not in output_only}
    return {
        "table": Path(args.table).name,
        "seed": args.seed,
        "options": options,
        "versions": versions,
    }


def as_json(results: dict[str, Any]) -> str:
    return json.dumps(results, indent=1, allow_nan=False)


def check_folder(args: Namespace, names: Iterable[str]) -> None:
    """Fail before the work, not after it."""
    if args.out is None:
        return
    nearest = next(path for path in (args.out, *args.out.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise ValueError(f"{nearest} is a file; --out needs a folder.")
    tempfile.TemporaryFile(dir=nearest).close()
    if not args.overwrite and (taken := [name for name in names if (args.out / name).exists()]):
        raise ValueError(
            f"{args.out} already holds {', '.join(taken)}. Choose another folder, or add "
            "--overwrite."
        )


@contextmanager
def output_folder(args: Namespace, names: Iterable[str]) -> Iterator[Path]:
    """A scratch folder whose files move into --out only once all are written."""
    args.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.out, prefix=".qjax-") as scratch:
        yield Path(scratch)
        check_folder(args, names)
        written = [name for name in names if Path(scratch, name).exists()]
        for name in names:
            if name in written:
                Path(scratch, name).replace(args.out / name)
            else:  # an earlier run's plot must not outlive its model
                (args.out / name).unlink(missing_ok=True)
    tell(f"Saved {', '.join(written)} in {args.out}.")
