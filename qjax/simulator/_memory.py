"""How much the device holds, and how many samples to run at once."""

import math

from qjax._device import device_bytes, on_cpu
from qjax._numerics import real_dtype

_CPU_TILE_BYTES = 8 << 20  # stays in cache
_CPU_TILE_ROWS = 1024  # jaxlib 0.10 miscompiles broadcast sums over longer last axes
_VECTOR_ROWS = 16


def in_words(n_floats: int) -> str:
    size = n_floats * real_dtype().itemsize
    return f"{size / 2**30:,.0f} GiB" if size < 2**60 else "more than an exbibyte"


def fits(n_floats: int) -> bool:
    return n_floats * real_dtype().itemsize <= device_bytes()


def check_fits(n_floats: int, what: str, remedy: str) -> None:
    if not fits(n_floats):
        held = device_bytes()
        raise ValueError(
            f"{what} needs {in_words(n_floats)}, and the device has {held / 2**30:.0f} GiB. "
            f"{remedy}"
        )


def rows_per_tile(n_rows: int, floats_in_cache: int, floats_held: int) -> int:
    """An even split of `n_rows` into tiles that suit the device, from the numbers for each row."""
    float_bytes = real_dtype().itemsize
    row_bytes = max(floats_held, 1) * float_bytes
    # Very short tiles run several times slower, so a tile may take more memory to avoid that.
    shortest = min(device_bytes() // 4 // row_bytes, 2 * _VECTOR_ROWS)
    most = max(device_bytes() // 32 // row_bytes, shortest, 1)
    if on_cpu():
        in_cache = max(_CPU_TILE_BYTES // (max(floats_in_cache, 1) * float_bytes), 4 * _VECTOR_ROWS)
        # A gradient runs each tile twice, which two tiles do not repay.
        most = min(most, _CPU_TILE_ROWS, in_cache if n_rows > 2 * in_cache else n_rows)
    if n_rows <= most:
        return n_rows
    rows = math.ceil(n_rows / math.ceil(n_rows / most))
    step = _VECTOR_ROWS if rows > 4 * _VECTOR_ROWS else _VECTOR_ROWS // 2  # short tiles waste less
    return rows if most < _VECTOR_ROWS else rows + -rows % step
