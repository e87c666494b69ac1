"""Complex arrays as two real ones, because XLA's CPU backend does not vectorise complex numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import matmul

from .._tensors import mix


def _product(matrix: np.ndarray, values: Array) -> Array:
    if matrix.shape == (4, 4):  # too small for a library's product
        shape = (*values.shape[:-2], 4, 4, values.shape[-1])
        each = jnp.broadcast_to(matrix.astype(values.dtype)[..., None], shape)
        return mix(each, values[..., None, :])[..., 0, :]
    batched = jnp.broadcast_to(matrix.astype(values.dtype), (*values.shape[:-2], *matrix.shape))
    return matmul(batched, values)


@dataclass(frozen=True)
class Planes:
    real: Array
    imag: Array

    @staticmethod
    def of_real(matrix: np.ndarray, values: Array) -> Planes:
        """A complex matrix times real values, along their last axis but one."""
        return Planes(_product(matrix.real, values), _product(matrix.imag, values))

    def changed(self, matrix: np.ndarray) -> Planes:
        """A complex matrix times these values, along their last axis but one."""
        return Planes.of_real(matrix, self.real) + Planes.of_real(1j * matrix, self.imag)

    def map(self, function: Callable[..., Array]) -> Planes:
        """A function that is linear over the real numbers, on each plane."""
        return Planes(function(self.real), function(self.imag))

    def split(self, sections: Any) -> list[Planes]:
        reals, imags = jnp.split(self.real, sections), jnp.split(self.imag, sections)
        return list(map(Planes, reals, imags, strict=True))

    def scaled(self, factor: Array) -> Planes:
        return Planes(factor * self.real, factor * self.imag)

    def times_i(self) -> Planes:
        return Planes(-self.imag, self.real)

    def __add__(self, other: Planes) -> Planes:
        return Planes(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Planes) -> Planes:
        return Planes(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Planes) -> Planes:
        return other.scaled(self.real) + other.scaled(self.imag).times_i()


def concatenated(parts: Sequence[Planes]) -> Planes:
    return Planes(
        jnp.concatenate([p.real for p in parts]), jnp.concatenate([p.imag for p in parts])
    )
