"""The device that JAX will run on, and caches for plans that depend on it."""

from collections.abc import Callable, Hashable
from functools import cache, lru_cache, wraps
from typing import Any, cast

import jax
import psutil

from qjax._numerics import real_dtype


def current_device() -> jax.Device:
    """The default device, which `jax.default_device` may change at any time."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return chosen if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)[0]


def on_cpu() -> bool:
    return current_device().platform == "cpu"


def device_bytes() -> int:
    return _bytes_of(current_device())


@cache
def _bytes_of(device: jax.Device) -> int:
    return (device.memory_stats() or {}).get("bytes_limit") or psutil.virtual_memory().total


def plan_cache[F: Callable[..., Any]](maxsize: int) -> Callable[[F], F]:
    """As `lru_cache`, for results that depend on the kind of device and on what fits in it."""

    def decorate(function: F) -> F:
        @lru_cache(maxsize)
        def cached(_setting: Hashable, *arguments: Hashable) -> Any:
            return function(*arguments)

        @wraps(function)
        def call(*arguments: Hashable) -> Any:
            return cached((current_device().platform, device_bytes(), real_dtype()), *arguments)

        return cast(F, call)

    return decorate
