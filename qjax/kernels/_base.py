"""What every kernel provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._checks import check_finite, check_type
from qjax._numerics import as_working, einsum, matmul
from qjax._static import Static
from qjax.circuits import Cone
from qjax.simulator._internal import Cost, as_table, count_rows


class Kernel[KernelParams](Static, ABC):
    """A weighted sum of terms, each the inner product of some features.

    Subclass it with `term_sizes`, `init` and `feature_map`, and alignment, training and the
    estimators all work. Make the subclass a frozen dataclass with `eq=False`, and equal kernels
    share compiled code. `KernelParams` is the pytree of arrays that `init` gives.

    >>> class Waves(qjax.Kernel):
    ...     term_sizes = (2, 2, 2)
    ...     def init(self, key):
    ...         return jax.random.normal(key, (3,))
    ...     def feature_map(self, params, x):
    ...         return jnp.stack([jnp.cos(params * x), jnp.sin(params * x)], 2).reshape(len(x), 6)
    >>> qjax.gram(Waves(), Waves().init(jax.random.key(0)), np.eye(3)).shape
    (3, 3)
    """

    if TYPE_CHECKING:  # a subclass may give these as attributes or as properties

        @property
        def term_sizes(self) -> Sequence[int]: ...

    rounding_scale = 0.0  # the size of the numbers that a small feature is a difference of
    # Whether `compare` is the inner product of what `embed` gives. If not, the kernel has only
    # overlaps, and everything about it is computed from Gram matrices.
    embeds_features = True

    @abstractmethod
    def init(self, key: Array) -> KernelParams:
        """Starting parameters.

        Args:
            key: a JAX random key.

        Returns:
            A pytree of arrays.
        """

    @abstractmethod
    def feature_map(self, params: KernelParams, x: Any) -> Array:
        """The features of every term. Each row must depend on its own sample alone.

        Args:
            params: as from `init`.
            x: what `prepare` gave, which by default is an array (N, columns).

        Returns:
            Real numbers (N, sum of `term_sizes`), term after term.
        """

    @property
    def n_terms(self) -> int:
        """The number of terms, and so of weights."""
        return len(self.term_sizes)

    @property
    def term_of_feature(self) -> np.ndarray:
        return np.repeat(np.arange(self.n_terms), self.term_sizes)

    @property
    def cones(self) -> tuple[Cone, ...] | None:
        """Each term's light cone, for a kernel that has them."""
        return None

    def prepare(self, x: Any, name: str = "x") -> Any:
        """Check the user's data, and return what `feature_map` reads."""
        return as_table(x, getattr(self, "n_features", None), name)

    def check_params(self, params: KernelParams) -> KernelParams:
        for leaf in jax.tree.leaves(params):
            check_finite("params", leaf)
        return params

    def check_data(self, params: KernelParams, x: Any, name: str = "x") -> None:
        """Refuse data that pass `prepare`, but on which these parameters give no right answer."""

    def for_rows(self, *rows: Any) -> Kernel:
        """The kernel that does the work on these prepared rows."""
        return self

    def cost(self, rows: Any) -> Cost:
        """Of `embed`."""
        return Cost.of_floats(sum(self.term_sizes))

    def embedded_shape(self, rows: Any) -> tuple[int, ...]:
        """Of one row of `embed`."""
        return (sum(self.term_sizes),)

    def embed(self, params: KernelParams, rows: Any) -> Array:
        """What `compare` reads, one row a sample."""
        features = self.feature_map(params, rows)
        expected = (count_rows(rows), sum(self.term_sizes))
        if features.shape != expected or jnp.iscomplexobj(features):
            raise ValueError(
                f"`feature_map` must return real numbers of shape (rows, {expected[1]}), by "
                f"`term_sizes`; for {expected[0]} rows it gave {features.dtype} of shape "
                f"{features.shape}."
            )
        return as_working(features)

    def compare(self, first: Array, second: Array | None, weights: Array) -> Array:
        """The Gram matrix of embedded samples. `second` defaults to `first`."""
        scaled = first * weights[self.term_of_feature][None]
        return einsum("nd,md->nm", scaled, first if second is None else second)

    def compare_selves(self, embedded: Array, weights: Array) -> Array:
        """The diagonal of `compare(embedded, None, weights)`."""
        return matmul(embedded**2, weights[self.term_of_feature])

    def independent_grams(self, embedded: Array, weights: Array) -> tuple[Array, Array] | None:
        """For a kernel that is only estimated: two Gram matrices whose errors are independent."""
        return None

    def subset(self, terms: Sequence[int]) -> Kernel[KernelParams]:
        """The kernel of some terms.

        Args:
            terms: their numbers, in the order wanted.

        Returns:
            A kernel that takes the same parameters and data.
        """
        return _Subset(self, tuple(map(int, terms)))

    def without_constants(self) -> Kernel:
        """A kernel with the same terms, less any features that are the same for all data."""
        return self


@dataclass(frozen=True, eq=False)
class _Subset(Kernel):
    kernel: Kernel
    terms: tuple[int, ...]

    @property
    def term_sizes(self) -> tuple[int, ...]:
        return tuple(self.kernel.term_sizes[term] for term in self.terms)

    def init(self, key: Array) -> Any:
        return self.kernel.init(key)

    def feature_map(self, params: Any, x: Any) -> Array:
        owners = self.kernel.term_of_feature
        picks = np.concatenate([np.flatnonzero(owners == term) for term in self.terms])
        return self.kernel.feature_map(params, x)[:, picks]


def check_kernel(kernel: Any) -> None:
    check_type("kernel", kernel, Kernel, "qjax.ProjectedKernel(circuit)")


def checked_inputs[KernelParams](
    kernel: Kernel[KernelParams], params: KernelParams, x: Any, name: str = "x"
) -> tuple[KernelParams, Any]:
    """The parameters and the prepared rows, if the kernel can take them."""
    check_kernel(kernel)
    rows, params = kernel.prepare(x, name), kernel.check_params(params)
    kernel.check_data(params, x, name)
    return params, rows


def take_rows(rows: Any, index: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], rows)
