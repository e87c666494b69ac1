"""Spreading rows over devices, which may belong to several hosts."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from qjax._checks import check_count, is_traced

Devices = int | str | Sequence[jax.Device] | None
_ROWS = PartitionSpec("rows")


def as_mesh(devices: Devices) -> Mesh | None:
    """From a count, "all", or JAX devices. `None` leaves the rows on one device."""
    if devices is None:
        return None
    if devices == "all":
        devices = jax.devices()
    elif isinstance(devices, str) or not isinstance(devices, Sequence):
        if (count := check_count("devices", devices)) > jax.device_count():
            raise ValueError(f"`devices` is {count}, and JAX has {jax.device_count()}.")
        devices = jax.devices()[:count]
    return Mesh(np.array(devices), ("rows",))


def shard_rows(rows: Any, mesh: Mesh | None) -> Any:
    """Repeat the last row until the rows divide evenly, and give each device its share."""
    if mesh is None:
        return rows

    def shard(leaf: Any) -> jax.Array:
        leaf = leaf if is_traced(leaf) else np.asarray(leaf)
        if extra := -len(leaf) % mesh.size:
            leaf = leaf[np.minimum(np.arange(len(leaf) + extra), len(leaf) - 1)]
        if is_traced(leaf):
            return leaf
        return jax.make_array_from_callback(
            leaf.shape, NamedSharding(mesh, _ROWS), leaf.__getitem__
        )

    return jax.tree.map(shard, rows)


def on_each_device(function: Callable[[Any, Any], Any], mesh: Mesh | None) -> Callable:
    """Run `function(shared, rows)` on each device's rows, and join the results' first axes."""
    if mesh is None:
        return function
    specs = (PartitionSpec(), _ROWS)
    return jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=_ROWS, check_vma=False)


def replicated(values: Any, mesh: Mesh | None) -> Any:
    """Inside `jit`: a whole copy on every device, so that each host can read it."""
    if mesh is None:
        return values
    return jax.lax.with_sharding_constraint(values, NamedSharding(mesh, PartitionSpec()))
