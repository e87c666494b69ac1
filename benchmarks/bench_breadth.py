"""Every public function, estimator and command: the first call and the next, small and large."""

import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from benchmarks.harness import Options, Tables, time_once
from benchmarks.public_calls import GROUPS

SIZES = {"small": (6, 100), "large": (25, 3001)}  # columns, rows


def run(options: Options) -> Tables:
    rows: dict[str, dict[str, float]] = {}
    for size, (n_columns, n_rows) in list(SIZES.items())[: 1 if options.quick else None]:
        x = np.random.default_rng(0).normal(size=(n_rows, n_columns))
        y = np.sign(x[:, 0] * x[:, 1] + x[:, 2] / 2)
        with tempfile.TemporaryDirectory() as folder:
            for group in GROUPS:
                jax.clear_caches()
                for name, call in group(x, y, Path(folder)):
                    seconds = {f"{size}, {when}": time_once(call)[1] for when in ("first", "again")}
                    rows.setdefault(name, {}).update(seconds)
                    print(name, {key: round(s, 3) for key, s in seconds.items()}, file=sys.stderr)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("call").reset_index()
    yield f"Seconds; columns and rows are {SIZES}", table
