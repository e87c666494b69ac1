"""A kernel trained in each fold, and what its predictions on held-out rows depend on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from qjax._learning import Fold, Units
from qjax.kernels import Kernel, Overlaps
from qjax.kernels._internal import embed_on_host

from ..training import Fit
from ._evidence import log_tail, sum_deviances

_REDRAWS = 4
_PENALTY = 1e-3  # for each row, against features of total variance 1
# The folds train on each other's held-out rows, which at most doubles the variance of their sum.
_FOLD_OVERLAP = 2


@dataclass(frozen=True, eq=False)
class FoldKernel:
    """A kernel that was trained on a fold's training rows, and reads the table's `fit.columns`."""

    fit: Fit
    fold: Fold

    @cached_property
    def _kernel(self) -> Kernel:
        return self.fit.kernel.without_constants()

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.asarray(self.fit.weights, float)[self._kernel.term_of_feature]

    def inputs(self, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return table[np.ix_(rows, np.array(self.fit.columns))]

    def features(self, inputs: np.ndarray) -> np.ndarray:
        """(N, D): the features of the terms that have weight, times the root of that weight."""
        active = np.flatnonzero(self._weights)
        values = embed_on_host(self._kernel, self.fit.params, inputs, features=True, keep=active)
        return values * np.sqrt(self._weights[active])

    def held_out_alignment(self, table: np.ndarray, targets: np.ndarray) -> float:
        """The centred alignment, from the features, so that no size of fold needs a compile."""
        features, targets = self.features(self.inputs(table, self.fold[1])), targets[self.fold[1]]
        features, targets = features - features.mean(axis=0), targets - targets.mean(axis=0)
        if not (target_norm := np.linalg.norm(targets.T @ targets)):
            return 0.0
        smaller = (
            features @ features.T if features.shape[1] > len(features) else features.T @ features
        )
        overlaps = np.sum((features.T @ targets) ** 2) / target_norm, np.sum(smaller**2)
        return Overlaps(np.array([overlaps[0]]), np.array([[overlaps[1]]])).alignment(np.ones(1))

    def contributions(
        self, table: np.ndarray, targets: np.ndarray, random: np.random.Generator
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each column, with its part (held-out rows, k) of a ridge regression's predictions.

        That is how far a prediction moves when the column is redrawn from the training rows.
        """
        training, held_out = (self.inputs(table, rows) for rows in self.fold)
        features = self.features(training)
        if not (spread := np.linalg.norm(features.std(axis=0))):
            return
        slopes = ridge_slopes(features / spread, targets[self.fold[0]], [_PENALTY])[0] / spread
        original = self.features(held_out)
        columns, column_of_input = np.unique(self.fit.columns, return_inverse=True)
        reads = self._reads(column_of_input)
        for group in _separate_groups(reads):
            redrawn = np.tile(held_out, (_REDRAWS, 1))
            donors = training[random.integers(len(training), size=len(redrawn))]
            np.copyto(redrawn, donors, where=np.isin(column_of_input, group))
            change = original - self.features(redrawn).reshape(_REDRAWS, *original.shape).mean(0)
            for index in group:
                yield int(columns[index]), change[:, reads[:, index]] @ slopes[reads[:, index]]

    def _reads(self, column_of_input: np.ndarray) -> np.ndarray:
        """(D, columns): which columns each feature with weight depends on."""
        cones = self._kernel.cones
        reads = np.full((self._kernel.n_terms, column_of_input.max() + 1), cones is None)
        for term, cone in enumerate(cones or ()):
            reads[term, column_of_input[list(cone.columns)]] = True
        return reads[self._kernel.term_of_feature[self._weights > 0]]


def kernel_log_p(
    kernels: list[FoldKernel],
    table: np.ndarray,
    targets: np.ndarray,
    residuals: np.ndarray,
    units: Units,
    random: np.random.Generator,
) -> np.ndarray:
    """(d,): whether a column's part of the held-out predictions matches the `residuals`.

    Those are what screening left unexplained, so the test finds only what screening missed.
    """
    held_out = np.concatenate([kernel.fold[1] for kernel in kernels])
    columns = np.unique([kernel.fit.columns for kernel in kernels])
    terms = []
    for kernel in kernels:
        terms.append(np.zeros((len(columns), len(kernel.fold[1]))))
        for column, part in kernel.contributions(table, targets, random):
            terms[-1][np.searchsorted(columns, column)] = np.sum(
                part * residuals[kernel.fold[1]], 1
            )
    deviances = sum_deviances(np.hstack(terms), units.take(held_out)) / _FOLD_OVERLAP
    log_p = np.zeros(table.shape[1])
    log_p[columns] = log_tail(deviances, 1)
    return log_p


def ridge_slopes(
    features: np.ndarray, targets: np.ndarray, penalties: Sequence[float]
) -> list[np.ndarray]:
    """(D, k) for each penalty, from one factorisation of the smaller Gram matrix."""
    features, n_rows = features - features.mean(axis=0), len(features)
    tall = n_rows >= features.shape[1]
    values, vectors = np.linalg.eigh(features.T @ features if tall else features @ features.T)
    projected = vectors.T @ (features.T @ targets if tall else targets - targets.mean(axis=0))
    basis = vectors if tall else features.T @ vectors
    return [basis @ (projected / (values[:, None] + penalty * n_rows)) for penalty in penalties]


def _separate_groups(reads: np.ndarray) -> Iterator[np.ndarray]:
    """Groups of columns of which no feature reads two, so one simulation redraws a whole group."""
    marks = sparse.csr_array(reads)
    clashes = (marks.T @ marks).toarray()
    waiting = clashes.diagonal().copy()
    while waiting.any():
        group, free = [], waiting.copy()
        while free.any():
            group.append(free.argmax())
            free &= ~clashes[group[-1]]
        waiting[group] = False
        yield np.array(group)
