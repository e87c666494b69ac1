"""How much the device holds, and how many samples to run at once."""

import math

import jax
import psutil

from qjax._numerics import real_dtype

_CPU_TILE_BYTES = 8 << 20  # stays in cache
_CPU_TILE_ROWS = 1024  # jaxlib 0.10 miscompiles broadcast sums over longer last axes
_VECTOR_ROWS = 16


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def device_bytes() -> int:
    stats = jax.local_devices()[0].memory_stats() or {}
    return stats.get("bytes_limit") or psutil.virtual_memory().total


def check_fits(n_floats: int, what: str, remedy: str) -> None:
    needed, held = n_floats * real_dtype().itemsize, device_bytes()
    if needed > held:
        size = f"{needed / 2**30:,.0f} GiB" if needed < 2**60 else "more than an exbibyte"
        raise ValueError(
            f"{what} needs {size}, and the device has {held / 2**30:.0f} GiB. {remedy}"
        )


def rows_per_tile(n_rows: int, floats_per_row: int) -> int:
    """An even split of `n_rows` into tiles that suit the device."""
    row_bytes = max(floats_per_row, 1) * real_dtype().itemsize
    most = max(device_bytes() // 32 // row_bytes, 1)
    if on_cpu():
        in_cache = max(_CPU_TILE_BYTES // row_bytes, 4 * _VECTOR_ROWS)
        # A gradient runs each tile twice, which two tiles do not repay.
        most = min(most, _CPU_TILE_ROWS, in_cache if n_rows > 2 * in_cache else n_rows)
    if n_rows <= most:
        return n_rows
    rows = math.ceil(n_rows / math.ceil(n_rows / most))
    return rows if rows < _VECTOR_ROWS else math.ceil(rows / _VECTOR_ROWS) * _VECTOR_ROWS
