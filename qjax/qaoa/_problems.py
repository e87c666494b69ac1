"""Diagonal Hamiltonians. Bit 0 stands for Z = +1, and qubit 0 is the most significant bit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax import Array
from numpy.typing import ArrayLike

from qjax._checks import check_count, check_type, is_traced
from qjax._numerics import matmul, real_dtype
from qjax.simulator._internal import quadratic_table

from ._inputs import Floats, all_halves, as_bits, as_floats, bit_indices

Supports = tuple[tuple[int, ...], ...]

# Up to here a matrix is small, and problems of one size share their compiled programs.
MOST_DENSE_QUBITS = 64


def _unchecked(cls: type, **attributes: Any) -> Any:
    """JAX rebuilds trees with batched or placeholder leaves, which no check would pass."""
    problem: Any = object.__new__(cls)
    vars(problem).update(attributes)
    return problem


@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True, eq=False, init=False, repr=False)
class Polynomial:
    """H as a sum of products of Z, of any degree.

    Args:
        terms: the coefficient of each product, by its qubits; `()` is the constant.
        n_qubits: the number of variables, by default one more than the highest in `terms`.

    Attributes:
        supports: the qubits of each term, in rising order, without the constant.
        weights: (terms,) their coefficients.
        offset: the constant.

    >>> qjax.qaoa.Polynomial({(0, 1, 2): 2, (1,): 1, (): 5}).energies([[0, 0, 0], [1, 0, 0]])
    array([8., 4.])
    """

    supports: Supports
    weights: Floats
    offset: Floats
    n_qubits: int

    def __init__(
        self, terms: Mapping[tuple[int, ...], float | Array], n_qubits: int | None = None
    ) -> None:
        check_type("terms", terms, Mapping, "{(0, 1, 2): 0.5}")
        values = as_floats("terms", list(terms.values()))
        if values.ndim != 1:
            raise ValueError("`terms` must give one number for each product.")
        supports = [_support(qubits) for qubits in terms]
        needed = 1 + max((max(qubits, default=0) for qubits in terms), default=0)
        places: dict[tuple[int, ...], int] = defaultdict(lambda: len(places), {(): 0})
        merged = _add_up([places[support] for support in supports], values, len(places))
        vars(self).update(
            supports=tuple(places)[1:],
            weights=merged[1:],
            offset=merged[0],
            n_qubits=int(needed) if n_qubits is None else check_count("n_qubits", n_qubits, needed),
        )

    @property
    def degree(self) -> int:
        """The most qubits in one term."""
        return max(map(len, self.supports), default=0)

    @property
    def flip_symmetric(self) -> bool:
        """Whether flipping every bit keeps the energy, so half the state is enough."""
        return not any(len(support) % 2 for support in self.supports)

    @cached_property
    def incidence(self) -> scipy.sparse.csr_array:
        """(terms, qubits), with a 1 where a term acts."""
        qubits = np.array([qubit for support in self.supports for qubit in support], int)
        starts = np.cumsum([0, *map(len, self.supports)])
        shape = (len(self.supports), self.n_qubits)
        return scipy.sparse.csr_array((np.ones(len(qubits), int), qubits, starts), shape)

    def energies(self, bits: ArrayLike) -> np.ndarray:
        """H in float64, with shape (...) for `bits` of shape (..., n_qubits)."""
        bits = as_bits(bits, self.n_qubits)
        signs = 1 - 2 * (self.incidence @ bits.reshape(-1, self.n_qubits).T % 2)
        values = np.asarray(self.weights, np.float64) @ signs + float(self.offset)
        return values.reshape(bits.shape[:-1])[()]

    def table(self, heads: Array, tails: Array) -> Array:
        """H less its offset, for each bit string made of a row of `heads` and one of `tails`."""
        parts = np.split(self.incidence.T.toarray(), [heads.shape[1]])
        left, right = (
            (1 - 2 * (bits @ part % 2)).astype(real_dtype())
            for bits, part in zip((heads, tails), parts, strict=True)
        )
        return matmul(left * self.weights, right.T)

    def stored_diagonal(self) -> Array:
        """H less its offset, on the basis states that a simulation stores."""
        return self.table(*all_halves(self.n_qubits, self.flip_symmetric)).ravel()

    def polynomial(self) -> Self:
        """This problem, as `Ising.polynomial` gives its own."""
        return self

    def pairs_and_fields(self) -> tuple[np.ndarray, Floats, Floats]:
        """At degree 2 or less: the (edges, 2) coupled pairs, their couplings, and every field."""
        if self.degree > 2:
            raise ValueError(f"An Ising problem has degree 2 at most, and this has {self.degree}.")
        paired = np.array([len(support) == 2 for support in self.supports], bool)
        ends = np.array([(support[0], support[-1]) for support in self.supports], int)
        ends = ends.reshape(-1, 2)
        fields = _add_up(ends[~paired, 0], self.weights[~paired], self.n_qubits)
        return ends[paired], self.weights[paired], fields

    def ising(self) -> Ising:
        """The same H with a dense matrix of couplings, if its degree is 2 or less."""
        pairs, strengths, fields = self.pairs_and_fields()
        size = self.n_qubits
        couplings = _add_up(pairs @ [size, 1], strengths, size**2).reshape(size, size)
        return Ising(couplings, None if self.flip_symmetric else fields, self.offset)

    def __repr__(self) -> str:
        sizes = f"{self.n_qubits} qubits, {len(self.supports)} terms, degree {self.degree}"
        return f"Polynomial({sizes})"

    def tree_flatten(self) -> tuple[tuple, tuple[Supports, int]]:
        return (self.weights, self.offset), (self.supports, self.n_qubits)

    @classmethod
    def tree_unflatten(cls, structure: tuple[Supports, int], leaves: tuple) -> Self:
        (supports, n_qubits), (weights, offset) = structure, leaves
        return _unchecked(cls, supports=supports, weights=weights, offset=offset, n_qubits=n_qubits)


@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True, eq=False)
class Ising:
    """H = Σ_{i<j} couplings[i, j] Z_i Z_j + Σ_i fields[i] Z_i + offset.

    Args:
        couplings: (m, m), dense or SciPy sparse, upper triangular or symmetric, with a zero
            diagonal. It is kept as an upper triangle; a sparse matrix of more than 64 qubits is
            kept as the `Polynomial` of its pairs.
        fields: (m,), or None.
        offset: the constant.

    >>> qjax.qaoa.Ising([[0, 2], [0, 0]], fields=[1, 0]).energies([[0, 0], [1, 0]])
    array([ 3., -3.])
    """

    couplings: Any
    fields: Any = None
    offset: Any = 0.0

    def __post_init__(self) -> None:
        vars(self).update(couplings=_as_couplings(self.couplings))
        fields = None if self.fields is None else as_floats("fields", self.fields)
        if fields is not None and fields.shape != (self.n_qubits,):
            raise ValueError(f"`fields` must have shape ({self.n_qubits},), got {fields.shape}.")
        offset = as_floats("offset", self.offset)
        if offset.ndim:
            raise ValueError(f"`offset` must be one number, got shape {offset.shape}.")
        vars(self).update(fields=fields, offset=offset)

    @property
    def is_sparse(self) -> bool:
        """Whether `couplings` is a `Polynomial` of pairs, and not a matrix."""
        return isinstance(self.couplings, Polynomial)

    @property
    def n_qubits(self) -> int:
        """The number of variables."""
        return self.couplings.n_qubits if self.is_sparse else self.couplings.shape[-1]

    @property
    def flip_symmetric(self) -> bool:
        """Whether flipping every bit keeps the energy, so half the state is enough."""
        return self.fields is None

    def energies(self, bits: ArrayLike) -> np.ndarray:
        """H in float64, with shape (...) for `bits` of shape (..., n_qubits)."""
        if self.is_sparse:
            return self.polynomial().energies(bits)
        spins = 1.0 - 2.0 * as_bits(bits, self.n_qubits)
        linear = 0.0 if self.fields is None else np.asarray(self.fields)
        pulls = spins @ np.asarray(self.couplings) + linear
        return np.sum(pulls * spins, axis=-1) + float(self.offset)

    def polynomial(self) -> Polynomial:
        """The same H as a list of terms. Known zeros are left out."""
        if self.is_sparse:
            supports, weights = self.couplings.supports, self.couplings.weights
        else:
            rows, columns = np.nonzero(np.triu(_may_be_nonzero(self.couplings), 1))
            supports = tuple(zip(rows.tolist(), columns.tolist(), strict=True))
            weights = self.couplings[rows, columns]
        if self.fields is not None:
            qubits = np.flatnonzero(_may_be_nonzero(self.fields))
            supports += tuple((qubit,) for qubit in qubits.tolist())
            parts = [weights, self.fields[qubits]]
            weights = (jnp if is_traced(parts) else np).concatenate(parts)
        return Polynomial.tree_unflatten((supports, self.n_qubits), (weights, self.offset))

    def widened(self, n_qubits: int) -> Ising:
        """A dense problem with idle qubits after its own, up to at least `n_qubits`."""
        if n_qubits <= self.n_qubits:
            return self
        idle = (0, n_qubits - self.n_qubits)
        fields = None if self.fields is None else np.pad(self.fields, idle)
        return Ising(np.pad(self.couplings, idle), fields, self.offset)

    def table(self, heads: Array, tails: Array) -> Array:
        """H less its offset, for each bit string made of a row of `heads` and one of `tails`."""
        heads, tails = (1 - 2 * bits.astype(real_dtype()) for bits in (heads, tails))
        fields = jnp.zeros(self.n_qubits) if self.fields is None else jnp.asarray(self.fields)
        return quadratic_table(jnp.triu(self.couplings, 1), fields, heads, tails)

    def stored_diagonal(self) -> Array:
        """H less its offset, on the basis states that a simulation stores."""
        return self.table(*all_halves(self.n_qubits, self.flip_symmetric)).ravel()

    def tree_flatten(self) -> tuple[tuple, None]:
        return (self.couplings, self.fields, self.offset), None

    @classmethod
    def tree_unflatten(cls, _: None, leaves: tuple) -> Self:
        couplings, fields, offset = leaves
        return _unchecked(cls, couplings=couplings, fields=fields, offset=offset)


@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True, eq=False)
class Diagonal:
    """Any diagonal H, from all its values.

    Args:
        values: (2**m,), with qubit 0 as the most significant bit of the index.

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
        symmetric = not is_traced(values) and np.array_equal(values, values[::-1])
        vars(self).update(values=values, flip_symmetric=symmetric)

    @property
    def n_qubits(self) -> int:
        """The number of variables."""
        return self.values.shape[-1].bit_length() - 1

    def energies(self, bits: ArrayLike) -> np.ndarray:
        """H in float64, with shape (...) for `bits` of shape (..., n_qubits)."""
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


Problem = Ising | Polynomial | Diagonal


def check_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise TypeError(
            f"`problem` must be a Polynomial, an Ising or a Diagonal, got {type(problem).__name__}."
            " `qaoa.maxcut`, `qaoa.qubo` and `interop.from_operator` make one."
        )


def in_float64[AnyProblem: Problem](problem: AnyProblem) -> AnyProblem:
    """The problem with its coefficients on the host, wherever a JAX transformation left them."""
    return jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), problem)


def as_square(name: str, matrix: Any) -> Any:
    """A square matrix of finite floats: dense, or in SciPy's CSR form if it is sparse and wide."""
    if scipy.sparse.issparse(matrix) and max(matrix.shape) > MOST_DENSE_QUBITS:
        matrix = scipy.sparse.csr_array(matrix, copy=True)
        matrix.data = as_floats(name, matrix.data)
    else:
        matrix = as_floats(name, matrix.toarray() if scipy.sparse.issparse(matrix) else matrix)
    if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise ValueError(f"`{name}` must be a square matrix, got shape {matrix.shape}.")
    return matrix


def upper_triangle(matrix: Any) -> Any:
    """The entries above the diagonal, in the form that `as_square` gave."""
    if scipy.sparse.issparse(matrix):
        return scipy.sparse.triu(matrix, 1, format="csr")
    return (jnp if is_traced(matrix) else np).triu(matrix, 1)


def check_triangles(name: str, matrix: Any) -> None:
    if is_traced(matrix):
        return
    upper, lower = upper_triangle(matrix), upper_triangle(matrix.T)
    # A symmetric matrix that was computed in float32 may differ from its transpose by rounding.
    if abs(lower).max() and abs(lower - upper).max() > 1e-5 * abs(upper).max():
        raise ValueError(
            f"`{name}` must be upper triangular or symmetric: its entries below the diagonal "
            "differ from those above, and would be lost."
        )


def _as_couplings(couplings: Any) -> Floats | Polynomial:
    if isinstance(couplings, Polynomial):
        if any(len(support) != 2 for support in couplings.supports):
            raise ValueError("`couplings` may hold only pairs. A Polynomial is a problem itself.")
        if not is_traced(couplings.offset) and couplings.offset:
            raise ValueError("`couplings` may hold no constant; pass it as `offset`.")
        return couplings if couplings.n_qubits > MOST_DENSE_QUBITS else couplings.ising().couplings
    matrix = as_square("couplings", couplings)
    if not is_traced(matrix) and matrix.diagonal().any():
        raise ValueError(
            "`couplings` must have a zero diagonal, as Z·Z is a constant. For the energy bᵀQb of "
            "bits b, use `qjax.qaoa.qubo(Q)`; to drop the diagonal, pass `np.triu(couplings, 1)`."
        )
    check_triangles("couplings", matrix)
    upper = upper_triangle(matrix)
    if not scipy.sparse.issparse(upper):
        return upper
    upper.eliminate_zeros()
    upper = upper.tocoo()
    pairs = tuple(zip(upper.row.tolist(), upper.col.tolist(), strict=True))
    return Polynomial.tree_unflatten((pairs, upper.shape[0]), (upper.data, np.float64(0)))


def _support(qubits: Iterable[int]) -> tuple[int, ...]:
    """The qubits on which a product of Z acts: Z·Z is 1."""
    if not isinstance(qubits, tuple | frozenset):
        raise TypeError(f"`terms` needs tuples of qubits as keys, such as (0,); got {qubits!r}.")
    counts = Counter(check_count("qubit", qubit, 0) for qubit in qubits)
    return tuple(sorted(qubit for qubit, count in counts.items() if count % 2))


def _add_up(places: Any, values: Floats, size: int) -> Floats:
    """The sum of the values at each of `size` places."""
    places = np.asarray(places, int)
    if is_traced(values):
        return jax.ops.segment_sum(values, places, size)
    return np.bincount(places, values, size).astype(np.float64)


def _may_be_nonzero(values: Floats) -> np.ndarray:
    return np.ones(values.shape, bool) if is_traced(values) else np.asarray(values) != 0
