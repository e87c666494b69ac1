"""Open matrix product states."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from qjax._checks import check_finite, is_traced

from .._density import pauli_stack
from ._dense import TOLERANCE


class Chain(NamedTuple):
    """For each site, (N, left, 2, right), with zeros where a state's bond is smaller.

    Every site is right-canonical: all that lies to the right of a site contracts to the identity.
    """

    sites: tuple[Any, ...]

    @property
    def n_wires(self) -> int:
        return len(self.sites)

    @property
    def bond(self) -> int:
        return max(site.shape[-1] for site in self.sites)

    def expectations(self, groups: Sequence[tuple[int, ...]]) -> list[Any]:
        library: Any = jnp if is_traced(self.sites) else np
        found: dict[int, Any] = {}
        left = np.ones((len(self.sites[0]), 1, 1, 1), complex)  # (N, words, ket's bond, bra's)
        for first in range(1 + max(map(min, groups))):
            for index, axes in enumerate(groups):
                if min(axes) == first:
                    found[index] = self._words(library, left, axes)
            left = _absorbed(library, left, self.sites[first], 1)
        return [found[index] for index in range(len(groups))]

    def _words(self, library: Any, left: Any, axes: tuple[int, ...]) -> Any:
        for at in range(min(axes), max(axes) + 1):
            left = _absorbed(library, left, self.sites[at], 4 if at in axes else 1)
        words = library.trace(left, axis1=2, axis2=3).real.reshape(-1, *[4] * len(axes))
        return words.transpose(0, *1 + np.argsort(np.argsort(axes))).reshape(len(left), -1)

    def padded(self) -> Any:
        """(N, sites, 2, 2, bond, bond): real or imaginary part, then the qubit."""
        library: Any = jnp if is_traced(self.sites) else np
        sites = [
            library.pad(
                s, [(0, 0), (0, self.bond - s.shape[1]), (0, 0), (0, self.bond - s.shape[3])]
            )
            for s in self.sites
        ]
        stacked = library.stack(sites, axis=1).swapaxes(2, 3)
        return library.stack([stacked.real, stacked.imag], axis=2)


def _absorbed(library: Any, left: Any, site: Any, n_letters: int) -> Any:
    """Move past a site, measuring I on it or each of I, X, Y and Z."""
    n_states, n_words, _, _ = left.shape
    right = site.shape[-1]
    bras = library.einsum("pab,nlar->nplbr", pauli_stack(1)[:n_letters], site.conj())
    kets = site.reshape(n_states, 1, -1, 2 * right).mT @ left  # (N, words, (qubit, right), bra's)
    kets = kets.reshape(n_states, n_words, 2, right, -1).transpose(0, 1, 3, 4, 2)
    grown = kets.reshape(n_states, n_words, 1, right, -1) @ bras.reshape(
        n_states, 1, n_letters, -1, right
    )
    return grown.reshape(n_states, -1, right, right)


def checked_chains(states: Iterable[Iterable[Any]]) -> Chain:
    chains = [_right_canonical(_checked_sites(n, sites), n) for n, sites in enumerate(states)]
    if len(lengths := {len(chain) for chain in chains}) != 1:
        raise ValueError(
            f"`states` must hold one or more chains of one length, got lengths {sorted(lengths)}."
        )
    sites = []
    for tensors in zip(*chains, strict=True):
        site = np.zeros((len(tensors), *np.max([tensor.shape for tensor in tensors], 0)), complex)
        for row, tensor in zip(site, tensors, strict=True):
            row[: len(tensor), :, : tensor.shape[2]] = tensor
        sites.append(site)
    return Chain(tuple(sites))


def _checked_sites(number: int, given: Iterable[Any]) -> list[np.ndarray]:
    sites, bond = [np.asarray(site) for site in given], 1
    for at, site in enumerate(sites):
        name = f"states[{number}][{at}]"
        if site.ndim != 3 or site.shape[1] != 2 or not site.size or site.dtype.kind not in "biufc":
            raise ValueError(
                f"`{name}` must be numbers of shape (left, 2, right), got shape {site.shape}. "
                "`states` is a list of states, and each state a list of its sites' arrays."
            )
        if len(site) != bond:
            raise ValueError(
                f"`{name}` has a left bond of {len(site)}, and needs {bond}: neighbours share a "
                "bond, and an open chain has bonds of 1 at its ends."
            )
        check_finite(name, site)
        bond = site.shape[2]
    if not sites or bond != 1:
        raise ValueError(f"`states[{number}]` must have sites, and end in a right bond of 1.")
    return sites


def _right_canonical(sites: list[np.ndarray], number: int) -> list[np.ndarray]:
    """By QR from the right. The norm is kept as a logarithm, since a gauge can be of any size."""
    canonical, rest, log_norm = [], np.ones((1, 1), complex), 0.0
    for site in reversed(sites):
        isometry, rest = np.linalg.qr((site @ rest.T).reshape(len(site), -1).T)
        canonical.append(isometry.T.reshape(len(rest), 2, -1))
        if not (size := np.linalg.norm(rest)):
            raise ValueError(f"`states[{number}]` does not have norm 1: it is zero.")
        rest, log_norm = rest / size, log_norm + np.log(size)
    if abs(log_norm) > TOLERANCE:
        with np.errstate(over="ignore"):
            raise ValueError(
                f"`states[{number}]` does not have norm 1, but {np.exp(log_norm):.4g}. "
                "Divide one of its arrays by that."
            )
    return canonical[::-1]
