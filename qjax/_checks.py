"""Checks on user input that several packages share."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

import jax
import numpy as np


def is_traced(*values: Any) -> bool:
    """Whether any value is abstract (under jit, grad or vmap), so only its shape is known."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"`{name}` must be a whole number of at least {minimum}, got {value!r}.")
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"`{name}` must be one of {listed}, got {value!r}.")


def check_finite(name: str, values: Any) -> None:
    """Name the first NaN or infinite entry. Traced values pass."""
    if is_traced(values):
        return
    finite = np.isfinite(np.asarray(values))
    if not finite.all():
        first = [int(index) for index in np.argwhere(~np.atleast_1d(finite))[0]]
        raise ValueError(f"`{name}` holds NaN or infinite values, the first at index {first}.")
