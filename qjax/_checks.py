"""Checks on user input that several packages share."""

from collections.abc import Collection, Iterable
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


def check_type(name: str, value: Any, kind: Any, source: str) -> None:
    """`source` is an example of where the right value comes from."""
    if not isinstance(value, kind):
        got = f"the class {value.__name__}" if isinstance(value, type) else type(value).__name__
        raise TypeError(f"`{name}` must be a {kind.__name__}, such as `{source}`; got {got}.")


def check_key(key: Any) -> None:
    if not isinstance(key, jax.Array | np.ndarray):
        raise TypeError(f"`key` must be a JAX key, such as `jax.random.key(0)`; got {key!r}.")


def check_finite(name: str, values: Any) -> None:
    """Name the first NaN or infinite entry. Traced values pass."""
    if is_traced(values):
        return
    finite = np.isfinite(np.asarray(values))
    if not finite.all():
        first = [int(index) for index in np.argwhere(~np.atleast_1d(finite))[0]]
        raise ValueError(f"`{name}` holds NaN or infinite values, the first at index {first}.")


def check_wires(name: str, wires: Any, n_qubits: int | None = None) -> tuple[int, ...]:
    """One wire or several, as a tuple of distinct qubit numbers in the order given."""
    listed = wires if isinstance(wires, Iterable) else [wires]
    checked = tuple(check_count(name, wire, 0) for wire in listed)
    if not checked or len(set(checked)) < len(checked):
        raise ValueError(f"`{name}` must be one or more distinct qubits, got {checked}.")
    if n_qubits is not None and max(checked) >= n_qubits:
        raise ValueError(f"`{name}` must lie in 0..{n_qubits - 1}, got {max(checked)}.")
    return checked


def as_real(name: str, values: Any) -> Any:
    """Finite real numbers: a JAX array as it is, anything else as a NumPy array."""
    try:
        on_device = isinstance(values, jax.Array) or is_traced(values)
        array = jax.numpy.asarray(values) if on_device else np.asarray(values)
        if array.dtype.kind in "OSU":
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"`{name}` must be an array of numbers: {error}") from None
    if array.dtype.kind == "c":
        advice = " Wrap quantum data in `qjax.States`." if name.startswith("x") else ""
        raise ValueError(f"`{name}` must hold real numbers, and is complex.{advice}")
    check_finite(name, array)
    return array
