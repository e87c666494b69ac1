"""What every benchmark shares: options, timing, and optional peers and data."""

import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import pandas as pd

# What a benchmark's `run(options)` returns: a table for each title.
Tables = dict[str, pd.DataFrame]

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Options:
    out: Path  # where a benchmark saves its own figures
    quick: bool = False  # fewer seeds and smaller sizes
    tables: tuple[Path, ...] = ()  # the user's own tables


@dataclass(frozen=True)
class Timing:
    value: Any
    seconds: float  # median of the warm calls
    compile_seconds: float  # what the first call took beyond that


def time_once(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    value = jax.block_until_ready(call())
    return value, time.perf_counter() - start


def measure(call: Callable[[], Any], budget: float = 1.0, min_runs: int = 3) -> Timing:
    """Time a cold call, then warm calls for about `budget` seconds."""
    value, cold = time_once(call)
    warm: list[float] = []
    while len(warm) < min_runs or sum(warm) < budget:
        warm.append(time_once(call)[1])
    seconds = statistics.median(warm)
    return Timing(value, seconds, max(cold - seconds, 0.0))


def installed(module: str) -> bool:
    found = importlib.util.find_spec(module) is not None
    if not found:
        print(f"Skipping {module}: it is not installed.", file=sys.stderr)
    return found


def shared_table(name: str) -> Path | None:
    path = SHARED_DATA / name
    if not path.exists():
        print(f"Skipping {name}: it is not in ../shared/data.", file=sys.stderr)
        return None
    return path
