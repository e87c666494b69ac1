"""Moving the entries of tensors of shape (copies, entries, samples)."""

import jax.numpy as jnp
import numpy as np
from jax import Array


def flat(view: Array) -> Array:
    return view.reshape(len(view), -1, view.shape[-1])


def expose(tensor: Array, bits: list[int]) -> tuple[Array, list[int]]:
    """A view in which each of `bits` is an axis of its own, and those axes."""
    copies, entries, samples = tensor.shape
    edges = sorted({0, entries.bit_length() - 1, *bits, *(bit + 1 for bit in bits)})
    view = tensor.reshape(copies, *(1 << int(width) for width in np.diff(edges)), samples)
    return view, [1 + edges.index(bit) for bit in bits]


def gather_bits(tensor: Array, bits: list[int], *, first: bool) -> Array:
    """Two axes for the entries: one for `bits`, which comes `first` or second, and the rest."""
    view, places = expose(tensor, bits)
    start = 1 if first else view.ndim - 1 - len(bits)
    moved = jnp.moveaxis(view, places, range(start, start + len(bits)))
    sizes = (1 << len(bits), tensor.shape[1] >> len(bits))
    return moved.reshape(len(tensor), *(sizes if first else sizes[::-1]), tensor.shape[-1])
