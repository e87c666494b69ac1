"""Diagonal Hamiltonians. Bit 0 stands for Z = +1, and qubit 0 is the most significant bit."""

from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._checks import as_real, is_traced
from qjax._numerics import as_working, real_dtype
from qjax.simulator import index_bits, quadratic_table


def as_floats(name: str, values: Any) -> Any:
    """Finite floats. Host values stay on the host, in float64, until a simulation needs them."""
    array = as_real(name, values)
    return array.astype(np.float64) if isinstance(array, np.ndarray) else as_working(array)


def _unchecked(cls: type, **attributes: Any) -> Any:
    """JAX rebuilds trees with batched or placeholder leaves, which no check would pass."""
    problem: Any = object.__new__(cls)
    vars(problem).update(attributes)
    return problem


@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True, eq=False)
class Ising:
    """H = Σ_{i<j} couplings[i, j] Z_i Z_j + Σ_i fields[i] Z_i + offset.

    `couplings` is upper triangular or symmetric; only the entries above its diagonal count.

    >>> qjax.qaoa.Ising([[0, 2], [0, 0]], fields=[1, 0]).energies([[0, 0], [1, 0]])
    array([ 3., -3.])
    """

    couplings: Any
    fields: Any = None
    offset: Any = 0.0

    def __post_init__(self) -> None:
        couplings, offset = as_floats("couplings", self.couplings), as_floats("offset", self.offset)
        if couplings.ndim != 2 or not 0 < len(couplings) == couplings.shape[1]:
            raise ValueError(f"`couplings` must be a square matrix, got shape {couplings.shape}.")
        if not is_traced(couplings):
            _check_triangles(np.asarray(couplings))
        fields = None if self.fields is None else as_floats("fields", self.fields)
        if fields is not None and fields.shape != (len(couplings),):
            raise ValueError(f"`fields` must have shape ({len(couplings)},), got {fields.shape}.")
        if offset.ndim:
            raise ValueError(f"`offset` must be one number, got shape {offset.shape}.")
        upper = (jnp if is_traced(couplings) else np).triu(couplings, 1)
        vars(self).update(couplings=upper, fields=fields, offset=offset)

    @property
    def n_qubits(self) -> int:
        return self.couplings.shape[-1]

    @property
    def flip_symmetric(self) -> bool:
        """Whether flipping every bit keeps the energy, so half the state is enough."""
        return self.fields is None

    def energies(self, bits: Any) -> np.ndarray:
        """H for each row of bits, in float64."""
        spins = 1.0 - 2.0 * as_bits(bits, self.n_qubits)
        linear = 0.0 if self.fields is None else np.asarray(self.fields)
        pulls = spins @ np.asarray(self.couplings) + linear
        return np.sum(pulls * spins, axis=-1) + float(self.offset)

    def table(self, heads: Array, tails: Array) -> Array:
        """H less its offset, for each bit string made of a row of `heads` and one of `tails`."""
        heads, tails = (1 - 2 * bits.astype(real_dtype()) for bits in (heads, tails))
        fields = jnp.zeros(self.n_qubits) if self.fields is None else jnp.asarray(self.fields)
        return quadratic_table(jnp.triu(self.couplings, 1), fields, heads, tails)

    def stored_diagonal(self) -> Array:
        """H less its offset, on the basis states that a simulation stores."""
        n_tail = self.n_qubits // 2
        n_head = self.n_qubits - n_tail
        heads = index_bits(jnp.arange(1 << (n_head - self.flip_symmetric)), n_head)
        return self.table(heads, index_bits(jnp.arange(1 << n_tail), n_tail)).ravel()

    def tree_flatten(self) -> tuple[tuple, None]:
        return (self.couplings, self.fields, self.offset), None

    @classmethod
    def tree_unflatten(cls, _: None, leaves: tuple) -> Self:
        couplings, fields, offset = leaves
        return _unchecked(cls, couplings=couplings, fields=fields, offset=offset)


@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True, eq=False)
class Diagonal:
    """Any diagonal H, from its 2**m values.

    >>> qjax.qaoa.Diagonal([0, 1, 2, 3]).energies([[1, 0]])
    array([2.])
    """

    values: Any

    offset = 0.0
    flip_symmetric = False  # found from the values, unless they are traced

    def __post_init__(self) -> None:
        values = as_floats("values", self.values)
        if values.ndim != 1 or len(values) < 2 or len(values).bit_count() != 1:
            raise ValueError(f"`values` must have shape (2**m,) with m >= 1, got {values.shape}.")
        symmetric = not is_traced(values) and np.array_equal(values, np.asarray(values)[::-1])
        vars(self).update(values=values, flip_symmetric=symmetric)

    @property
    def n_qubits(self) -> int:
        return self.values.shape[-1].bit_length() - 1

    def energies(self, bits: Any) -> np.ndarray:
        """H for each row of bits, in float64."""
        return np.asarray(self.values, np.float64)[bit_indices(as_bits(bits, self.n_qubits))]

    def stored_diagonal(self) -> Array:
        """H on the basis states that a simulation stores."""
        values = jnp.asarray(self.values)
        if not self.flip_symmetric:
            return values
        # Reading both halves gives each its share of the gradient.
        return (values + values[::-1])[: len(values) // 2] / 2

    def tree_flatten(self) -> tuple[tuple, bool]:
        return (self.values,), self.flip_symmetric

    @classmethod
    def tree_unflatten(cls, flip_symmetric: bool, leaves: tuple) -> Self:
        return _unchecked(cls, values=leaves[0], flip_symmetric=flip_symmetric)


Problem = Ising | Diagonal


def check_problem(problem: Any) -> None:
    if not isinstance(problem, Problem):
        raise TypeError(f"`problem` must be an Ising or a Diagonal, got {type(problem).__name__}.")


def as_bits(bits: Any, width: int, name: str = "bits") -> np.ndarray:
    bits = np.asarray(bits)
    if bits.shape[-1:] != (width,):
        raise ValueError(f"`{name}` must have {width} bits in a row, got shape {bits.shape}.")
    if not ((bits == 0) | (bits == 1)).all():
        raise ValueError(f"`{name}` must hold only 0 and 1.")
    return bits.astype(np.uint8)


def bit_indices(bits: np.ndarray) -> np.ndarray:
    """The basis state that each row of bits names."""
    return bits @ (1 << np.arange(bits.shape[-1], dtype=np.int64)[::-1])


def _check_triangles(couplings: np.ndarray) -> None:
    upper, lower = np.triu(couplings, 1), np.tril(couplings, -1).T
    if lower.any() and not np.allclose(lower, upper, rtol=0, atol=1e-5 * np.abs(upper).max()):
        raise ValueError(
            "`couplings` must be upper triangular or symmetric: its entries below the diagonal "
            "differ from those above, and would be lost."
        )
