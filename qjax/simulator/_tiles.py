"""Work on samples a tile at a time, so that memory stays flat, also for gradients."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array


def split_rows(rows: Any, size: int) -> Any:
    """Each leaf as (tiles, size, ...). The last tile is filled with copies of the last row."""

    def split(leaf: Array) -> Array:
        padding = [(0, -len(leaf) % size)] + [(0, 0)] * (leaf.ndim - 1)
        padded = jnp.pad(leaf, padding, mode="edge") if leaf.size else jnp.pad(leaf, padding)
        return padded.reshape(len(padded) // size, size, *leaf.shape[1:])

    return jax.tree.map(split, rows)


def map_tiles(function: Callable[[Array], Array], rows: Array, size: int, recompute: bool) -> Array:
    if size >= len(rows):
        return function(rows)
    function = jax.checkpoint(function, prevent_cse=False) if recompute else function
    tiles = jax.lax.map(function, split_rows(rows, size))
    return tiles.reshape(-1, *tiles.shape[2:])[: len(rows)]
