"""Feature selection as a scikit-learn transformer."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from qjax._checks import check_choice, check_count
from qjax._learning import find_units, holds_classes, make_folds, strata_of, targets_of
from qjax._numerics import host_generator
from qjax.circuits import Circuit
from qjax.kernels import Kernel
from qjax.kernels._internal import Devices
from qjax.selection._internal import check_whole_table, select_by_cones, select_by_tests

from ._common import as_kernel, as_key


class LightConeSelector(SelectorMixin, BaseEstimator):
    """Find the columns that are related to the target, and keep a compact subset of them.

    Classical tests screen single columns and sets of up to four. A local quantum kernel, trained
    on the best of them, tests for what those missed and scores the subsets on held-out rows.

    Args:
        kernel: "projected", "fisher", or your own `Kernel` or `Circuit`, which then reads every
            column in its place.
        n_features_to_select: "auto" keeps a compact subset of the relevant columns, and "all"
            keeps every one. A count keeps that many, best first, even if fewer are relevant.
        method: "held-out" is the method above. "paper" keeps the columns whose `cone_importance`
            passes `threshold`, and tests nothing.
        depth: as in `brickwork`; by default 2, or 3 for the paper's method.
        block: as in `brickwork`.
        steps: optimiser steps; by default 50, or 500 a round for the paper's method.
        alpha: the chance of calling any unrelated column relevant.
        threshold: the least importance of a column that the paper's method keeps.
        n_folds: the rows are held out in this many parts.
        max_rows: of a longer table, a random sample of this many rows is read.
        target_kind: whether `y` holds "classes" or "numbers"; "auto" guesses.
        devices: as in `train`.
        progress: whether to show a bar on a terminal.
        random_state: seeds the folds, the sample and the starting angles.

    Attributes:
        relevant_: (d,), a mask of the columns whose `p_values_` are at most `p_cutoff_`.
        p_values_: (d,), that a column is unrelated to the target, alone or with others. None for
            the paper's method.
        p_cutoff_: `alpha` over the number of columns. Where columns outnumber rows and many of
            them matter, it is larger, and bounds the share of false columns instead.
        interactions_: tuples of columns that matter together, best first.
        ranking_: (d,), from 1 for the best column. A count keeps the columns up to that rank.
        feature_importances_: (d,), each column's share of the evidence, -log p, or the paper's
            score. They sum to 1, or are all 0.
        unit_kind_: which rows were taken to depend on each other: "groups", "copies" of a row,
            "blocks" of a series, or none, which is "rows".
        n_units_: how many of those the rows that were read make.
        held_out_alignment_: of the trained kernel, as a mean over the folds.
        fit_: the first fold's `Fit`. It reads the normal scores of the columns `fit_.columns`, or
            for the paper's method the standardised columns.

    >>> x, y = qjax.datasets.parity(jax.random.key(0), n_rows=80, n_features=4)
    >>> selector = qjax.LightConeSelector(depth=1, random_state=0).fit(x, y)
    >>> selector.get_support(), selector.interactions_
    (array([ True,  True, False, False]), [(0, 1)])
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        kernel: str | Kernel | Circuit = "projected",
        *,
        n_features_to_select: int | str = "auto",
        method: str = "held-out",
        depth: int | None = None,
        block: str | Circuit = "cz",
        steps: int | None = None,
        alpha: float = 0.01,
        threshold: float = 0.1,
        n_folds: int = 5,
        max_rows: int = 20_000,
        target_kind: str = "auto",
        devices: Devices = None,
        progress: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.kernel = kernel
        self.n_features_to_select = n_features_to_select
        self.method = method
        self.depth = depth
        self.block = block
        self.steps = steps
        self.alpha = alpha
        self.threshold = threshold
        self.n_folds = n_folds
        self.max_rows = max_rows
        self.target_kind = target_kind
        self.devices = devices
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Test the columns, and choose among them.

        Args:
            X: (N, d). Rows of a series must be in their order.
            y: (N,) classes or numbers.
            groups: (N,) labels of rows that depend on each other, such as a patient's visits.
                Without them, copies of a row and serial rows are detected.

        Returns:
            The fitted selector.
        """
        name = getattr(y, "name", None)
        x, labels = validate_data(self, X, y, dtype=[np.float64, np.float32], ensure_min_samples=5)
        self._check_settings(x.shape[1])
        classes, key = holds_classes(labels, self.target_kind, name), as_key(self.random_state)
        targets = targets_of(labels, classes).reshape(len(x), -1)
        if (targets == targets[0]).all():
            raise ValueError("`y` has one value only; there is nothing to explain.")
        units, random = find_units(x, labels, classes, groups), host_generator(key)
        folds = make_folds(strata_of(labels, classes), units, self.n_folds, random, self.max_rows)

        paper = self.method == "paper"
        depth = (3 if paper else 2) if self.depth is None else self.depth
        kernel_for = partial(as_kernel, self.kernel, depth=depth, block=self.block)
        if not isinstance(self.kernel, str):
            check_whole_table(kernel_for(x.shape[1]), x, key, "X")
        options: dict[str, Any] = {"key": key, "devices": self.devices, "progress": self.progress}
        options["steps"] = (500 if paper else 50) if self.steps is None else self.steps
        sample = np.sort(np.concatenate(folds[0]))
        x, targets, units = x[sample], targets[sample], units.take(sample)
        folds = [(sample.searchsorted(rows), sample.searchsorted(rest)) for rows, rest in folds]
        if paper:
            kernel = kernel_for(x.shape[1])
            found = select_by_cones(kernel, x, targets, folds[0], self.threshold, **options)
        else:
            source = kernel_for if isinstance(self.kernel, str) else kernel_for(x.shape[1])
            found = select_by_tests(source, x, targets, units, folds, self.alpha, **options)

        self.relevant_, self.ranking_ = found.relevant, np.argsort(found.best_first) + 1
        if isinstance(count := self.n_features_to_select, str):
            self.support_ = (found.compact if count == "auto" else found.relevant).copy()
        else:
            self.support_ = self.ranking_ <= count
        self.p_values_, self.p_cutoff_ = found.p_values, found.cutoff
        self.interactions_, self.feature_importances_ = list(found.interactions), found.importances
        self.unit_kind_, self.n_units_ = units.kind, units.count
        self.fit_, self.held_out_alignment_ = found.fit, found.held_out_alignment
        return self

    def _check_settings(self, n_columns: int) -> None:
        check_choice("method", self.method, ("held-out", "paper"))
        if isinstance(self.kernel, str):
            check_choice("kernel", self.kernel, ("projected", "fisher"))
        if not 0 < self.alpha <= 1:
            raise ValueError(f"`alpha` must lie in (0, 1], got {self.alpha!r}.")
        check_count("n_folds", self.n_folds, 2)
        check_count("max_rows", self.max_rows, 10)
        if isinstance(count := self.n_features_to_select, str):
            check_choice("n_features_to_select", count, ("auto", "all"))
        elif check_count("n_features_to_select", count) > n_columns:
            raise ValueError(
                f"`n_features_to_select` is {count}, but `X` has only n_features={n_columns}."
            )

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
