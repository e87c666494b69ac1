"""Feature selection as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from qjax._checks import check_choice, check_count
from qjax.selection import holds_classes, select_by_cones, select_by_tests, strata_of, targets_of

from ._common import as_kernel, as_key, make_folds


class LightConeSelector(SelectorMixin, BaseEstimator):
    """Keep the columns that a trained local quantum kernel depends on.

    Args:
        kernel: "projected", "fisher", or your own `Kernel` or `Circuit`, whose columns then stay
            in their order.
        method: "held-out" screens for interactions, trains, and tests each column on rows that
            neither step saw. "paper" keeps columns whose `cone_importance` passes `threshold`.
        depth, block: as in `brickwork`. The depth defaults to 2, or 3 for the paper's method.
        steps: optimiser steps; by default 100, or 500 a round for the paper's method.
        alpha: a column is kept if its p-value is below `alpha` over the number of columns.
        n_folds: the rows are held out in this many parts.
        max_rows: of a longer table, a random sample of this many rows is read.
        target_kind: whether `y` holds "classes" or "numbers"; "auto" guesses.
        devices, progress: as in `train`.

    Attributes:
        feature_importances_: they sum to 1, or are all 0.
        p_values_: None for the paper's method.
        held_out_alignment_: of the trained kernel, as a mean over the folds.
        fit_: the first fold's `Fit`. It reads standardised columns, in the order `fit_.columns`.

    >>> x, y = qjax.datasets.parity(jax.random.key(0), n_rows=80, n_features=4)
    >>> qjax.LightConeSelector(depth=1, random_state=0).fit(x, y).get_support()
    array([ True,  True, False, False])
    """

    def __init__(
        self,
        kernel: Any = "projected",
        *,
        method: str = "held-out",
        depth: int | None = None,
        block: Any = "cz",
        steps: int | None = None,
        alpha: float = 0.01,
        threshold: float = 0.1,
        n_folds: int = 5,
        max_rows: int = 20_000,
        target_kind: str = "auto",
        devices: Any = None,
        progress: bool = False,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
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

    def fit(self, X: Any, y: Any) -> Self:
        check_choice("method", self.method, ("held-out", "paper"))
        if isinstance(self.kernel, str):
            check_choice("kernel", self.kernel, ("projected", "fisher"))
        if not 0 < self.alpha <= 1:
            raise ValueError(f"`alpha` must lie in (0, 1], got {self.alpha!r}.")
        n_folds = check_count("n_folds", self.n_folds, 2)
        x, y = validate_data(self, X, y, dtype=[np.float64, np.float32], ensure_min_samples=5)
        classes = holds_classes(y, self.target_kind)
        strata, targets = strata_of(y, classes), targets_of(y, classes).reshape(len(x), -1)
        key = as_key(self.random_state)
        folds = make_folds(strata, n_folds, check_count("max_rows", self.max_rows, 10), key)

        paper = self.method == "paper"
        depth = (3 if paper else 2) if self.depth is None else self.depth
        kernel = as_kernel(self.kernel, x.shape[1], depth, self.block)
        options: dict[str, Any] = {"key": key, "devices": self.devices, "progress": self.progress}
        options["steps"] = (500 if paper else 100) if self.steps is None else self.steps
        if paper:
            found = select_by_cones(kernel, x, targets, folds[0], self.threshold, **options)
        else:
            seat = isinstance(self.kernel, str)
            found = select_by_tests(kernel, x, targets, folds, self.alpha, seat=seat, **options)
        self.support_, self.feature_importances_ = found.support, found.importances
        self.p_values_, self.held_out_alignment_ = found.p_values, found.held_out_alignment
        self.fit_ = found.fit
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
