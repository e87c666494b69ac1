"""Compiled programs: few enough that a long-running process keeps a flat size.

`jax.jit` keeps every program of a function for as long as the function lives, and each holds
hundreds of the 65,000 memory maps that Linux allows a process. So each program here is a function
of its own, the oldest are dropped, and rows are padded to a few sizes that share programs.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial, wraps
from pathlib import Path
from typing import Any

import jax
import numpy as np

from qjax._device import on_cpu

_PROGRAMS_KEPT = 192
# A large unrolled program holds ten times the maps of a small one, so their count is watched too.
_MOST_MAPS, _MAPS = 40_000, Path("/proc/self/maps")
_FEWEST_ROWS = 16
# Padding may always cost a call this long, which a compile would take thousands of calls to repay.
_NEGLIGIBLE_SECONDS = 3e-4


def program[R](
    static_argnums: tuple[int, ...] = (),
) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """As `jax.jit`, for functions that take positional arguments."""

    def decorate(function: Callable[..., R]) -> Callable[..., R]:
        @wraps(function)
        def call(*arguments: Any) -> R:
            static = tuple(arguments[at] for at in static_argnums if at < len(arguments))
            traced = [value for at, value in enumerate(arguments) if at not in static_argnums]
            leaves, tree = jax.tree.flatten(traced)
            shapes = tuple(getattr(leaf, "shape", ()) for leaf in leaves)
            return _compiled(function, static_argnums, (static, tree, shapes))(*arguments)

        return call

    return decorate


@lru_cache(maxsize=_PROGRAMS_KEPT)
def _compiled(function: Callable, static_argnums: tuple[int, ...], _key: Hashable) -> Callable:
    if _MAPS.exists() and _MAPS.read_bytes().count(b"\n") > _MOST_MAPS:
        _compiled.cache_clear()
    return jax.jit(partial(function), static_argnums=static_argnums)


def padded_count(n_rows: int, seconds_per_row: float) -> int:
    """The next power of two if that wastes little time; else a size within an eighth."""
    octave = max(1 << (n_rows - 1).bit_length(), _FEWEST_ROWS)
    for step in (octave, octave // 4, octave // 8):
        size = n_rows + -n_rows % step
        if (size - n_rows) * seconds_per_row < _NEGLIGIBLE_SECONDS:
            return size
    return n_rows + -n_rows % (octave // 16)


def pad_rows(rows: Any, size: int, *, zeros: bool = False) -> Any:
    """Fill each leaf up to `size` rows with copies of its last, or with zeros.

    It is done on the host, because any JAX operation would compile for each number of rows.
    """

    def pad(leaf: Any) -> Any:
        if len(leaf) == size:
            return leaf
        leaf = np.asarray(leaf)
        filling = np.zeros_like(leaf[-1:]) if zeros else leaf[-1:]
        return np.concatenate([leaf, np.repeat(filling, size - len(leaf), axis=0)])

    return jax.tree.map(pad, rows)


def unpadded(array: jax.Array, *counts: int) -> jax.Array:
    """The first `counts` entries along the leading axes. On a CPU this compiles nothing."""
    if array.shape[: len(counts)] == counts:
        return array
    kept = tuple(map(slice, counts))
    if isinstance(array, jax.core.Tracer) or not on_cpu():
        return array[kept]
    return jax.device_put(np.asarray(array)[kept])
