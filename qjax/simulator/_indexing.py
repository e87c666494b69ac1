"""Picking rows by indices that are known when the program is compiled."""

import jax.numpy as jnp
import numpy as np
from jax import Array


def take(array: Array, rows: np.ndarray) -> Array:
    """`array[rows]`, as a slice or a broadcast where that will do: both are free to transpose."""
    if len(array) == 1:
        return jnp.broadcast_to(array, (len(rows), *array.shape[1:]))
    stride = int(rows[1] - rows[0]) if len(rows) > 1 else 1
    if stride > 0 and np.all(np.diff(rows) == stride):
        return array[int(rows[0]) : int(rows[-1]) + 1 : stride]
    unique = len(np.unique(rows)) == len(rows)
    return (
        jnp.asarray(array)
        .at[rows.astype(np.int32)]
        .get(unique_indices=unique, mode="promise_in_bounds")
    )


def take_each(array: Array, tables: list[np.ndarray]) -> list[Array]:
    """`array[table]` for each table of rows, by one gather: each gather compiles apart."""
    taken = take(array, np.concatenate([table.ravel() for table in tables]))
    parts = jnp.split(taken, np.cumsum([table.size for table in tables])[:-1])
    shapes = [table.shape + array.shape[1:] for table in tables]
    return list(map(jnp.reshape, parts, shapes, strict=True))
