"""Compression: keep the cones that carry the alignment, and cut the circuit down to them."""

from dataclasses import replace

import jax
import numpy as np

from qjax._checks import check_count
from qjax._numerics import as_working
from qjax.circuits._internal import subcircuit
from qjax.kernels import Overlaps

from ._importance import with_circuit
from .training import Fit, check_fit


def prune(fit: Fit, *, top: int | None = None, share: float | None = None) -> Fit:
    """The fit on a smaller circuit: the `top` terms by `fit.shares`, or the fewest with `share`.

    Terms with no weight always go; with neither option, only they do. The others keep their
    weights. The new kernel reads `small.inputs(x)`, that is `x[:, small.columns]`.

    Args:
        fit: a fit of a kernel that has a circuit.
        top: how many terms to keep.
        share: the part of the alignment to keep, in (0, 1].

    Returns:
        The smaller fit.

    >>> x, y = qjax.datasets.parity(jax.random.key(0), n_rows=80, n_features=4)
    >>> kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits=4, depth=1))
    >>> small = qjax.prune(qjax.train(kernel, x, y, key=jax.random.key(2)), top=1)
    >>> small.columns, small.counts["qubits"]
    ((0, 1), 2)
    """
    check_fit(fit)
    terms = terms_to_keep(fit, top, share)
    kernel = with_circuit(with_circuit(fit.kernel).subset(terms.tolist()))
    part = subcircuit(kernel.circuit, kernel.cones)
    small = kernel.within(part)
    with_target, between = fit.overlaps
    return replace(
        fit,
        kernel=small,
        params=small.check_params({**fit.params, **part.take(jax.device_get(fit.params))}),
        weights=as_working(np.asarray(fit.weights)[terms]),
        overlaps=Overlaps(with_target[terms], between[np.ix_(terms, terms)]),
        columns=tuple(fit.columns[column] for column in part.columns),
        qubits=tuple(fit.qubits[qubit] for qubit in part.qubits),
    )


def terms_to_keep(fit: Fit, top: int | None, share: float | None) -> np.ndarray:
    if top is not None and share is not None:
        raise ValueError("Give `top` or `share`, not both.")
    if share is not None and not 0 < share <= 1:
        raise ValueError(f"`share` must lie in (0, 1], got {share!r}.")
    weights, shares = np.asarray(fit.weights), fit.shares
    ranked = np.lexsort((-weights, -shares))[: np.count_nonzero(weights)]
    if share is not None:
        top = 1 + int(np.searchsorted(np.cumsum(shares[ranked]), share))
    return np.sort(ranked if top is None else ranked[: check_count("top", top)])
