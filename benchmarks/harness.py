"""What every benchmark shares: options, timing, and optional peers and data."""

import importlib.util
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import pandas as pd

# What a benchmark's `run(options)` yields: each table with its title, as soon as it is measured.
Tables = Iterator[tuple[str, pd.DataFrame]]

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
ON_CPU = jax.default_backend() == "cpu"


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
    turns: tuple[float, ...]  # the median of each turn

    def lead_over(self, peer: Timing) -> dict[str, Any]:
        """The ratio of the medians, and the range of the ratios in single turns."""
        ratios = [theirs / ours for ours, theirs in zip(self.turns, peer.turns, strict=True)]
        span = f"{min(ratios):.3g} to {max(ratios):.3g}"
        return {"times as fast": peer.seconds / self.seconds, "range": span}


def time_once(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    value = jax.block_until_ready(call())
    return value, time.perf_counter() - start


def measure(call: Callable[[], Any], budget: float = 1.0, min_runs: int = 3) -> Timing:
    """Time a cold call, then warm calls for about `budget` seconds."""
    return measure_in_turns([call], budget, min_runs)[0]


def measure_in_turns(
    calls: Sequence[Callable[[], Any]], budget: float = 1.0, turns: int = 5
) -> list[Timing]:
    """As `measure`, with the calls taking turns, so that a busy spell slows them all alike."""
    firsts = [time_once(call) for call in calls]
    medians: list[list[float]] = [[] for _ in calls]
    for _ in range(turns):
        for call, seconds in zip(calls, medians, strict=True):
            if len(calls) > 1:
                time_once(call)  # the previous call has emptied the caches and the memory pool
            warm = [time_once(call)[1]]
            while sum(warm) < budget / turns:
                warm.append(time_once(call)[1])
            seconds.append(statistics.median(warm))
    timings = []
    for (value, cold), own in zip(firsts, medians, strict=True):
        typical = statistics.median(own)
        timings.append(Timing(value, typical, max(cold - typical, 0.0), tuple(own)))
    return timings


def map_over_cores(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """For results, not timings: small programs run best in one process a core."""
    if jax.default_backend() != "cpu" or not hasattr(os, "sched_getaffinity"):
        return list(map(function, items))
    context, cores = multiprocessing.get_context("spawn"), sorted(os.sched_getaffinity(0))[:8]
    free = context.Queue()
    for core in cores:
        free.put(core)
    with ProcessPoolExecutor(len(cores), context, _take_a_core, (free,)) as pool:
        return list(pool.map(function, items))


def _take_a_core(free: Any) -> None:
    os.sched_setaffinity(0, [free.get()])


def _with_peak_memory(job: Callable[..., dict], *args: Any) -> dict:
    row, status = job(*args), Path("/proc/self/status")
    if status.exists():  # unlike getrusage, this peak leaves out the parent's
        row["peak GB"] = int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return row


def alone(job: Callable[..., dict], *args: Any, timeout: float | None = None) -> dict:
    """A job's figures from a fresh process, which has compiled nothing, with its peak memory."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_with_peak_memory, (job, *args)).get(timeout)
        except multiprocessing.TimeoutError:
            return {"stopped unfinished after s": timeout}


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
