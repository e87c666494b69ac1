"""The classifier, the regressor and the feature transformer."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qjax._learning import class_codes, holds_classes, without_wild_targets

from ._members import Predictions

if TYPE_CHECKING:
    from qjax.circuits import Circuit
    from qjax.kernels import Kernel
    from qjax.kernels._internal import Devices

_DEPTH, _BLOCK = 2, "cz"


class LightConeModel(Predictions, BaseEstimator):
    """The settings and the fit that the three estimators share."""

    # With metadata routing on, a pipeline or a search passes `groups` here without being asked.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        kernel: str | Kernel | Circuit = "projected",
        *,
        depth: int = _DEPTH,
        block: str | Circuit = _BLOCK,
        steps: int = 100,
        prune: float | None = None,
        devices: Devices = None,
        progress: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.kernel = kernel
        self.depth = depth
        self.block = block
        self.steps = steps
        self.prune = prune
        self.devices = devices
        self.progress = progress
        self.random_state = random_state

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(self.kernel, str) and (self.depth, self.block) != (_DEPTH, _BLOCK):
            message = "`depth` and `block` shape a named kernel's circuit, and not your own."
            warnings.warn(message, stacklevel=3)
        return validate_data(self, X, y, dtype=[np.float64, np.float32], ensure_min_samples=4)

    def _fit(
        self,
        x: np.ndarray,
        y: np.ndarray,
        groups: ArrayLike | None,
        class_weights: np.ndarray | None = None,
        may_extrapolate: bool = False,
    ) -> None:
        from ._fitting import fit_predictor  # here, so that a loaded model imports no optimiser

        self.scaler_, self.trend_, self.members_ = fit_predictor(
            self, x, y, groups, class_weights, may_extrapolate
        )

    def _refitting_data(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self, "members_")
        return validate_data(self, X, y, dtype=np.float64, ensure_min_samples=4, reset=False)

    def _refit(self, x: np.ndarray, y: np.ndarray, class_weights: np.ndarray | None = None) -> None:
        from ._fitting import refit_predictor

        self.members_ = refit_predictor(self, x, y, class_weights)

    def _inputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "members_")
        return validate_data(self, X, dtype=np.float64, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class LightConeClassifier(ClassifierMixin, LightConeModel):
    """Support vector machines on the Gaussian form of a trained quantum kernel.

    It scales the columns, and picks the stopping point, the bandwidth and C by cross-validation
    on the training rows. Past 5,000 rows it works on Nyström features.

    Args:
        kernel: "projected", "fisher", "fidelity", or your own `Kernel` or `Circuit`. Your circuit
            gets a column unscaled, unless it reads it only as `scale(i) * column(j)`.
        depth: the layers of a named kernel's `brickwork`.
        block: that brickwork's two-qubit block.
        steps: the longest training tried; 0 leaves the circuit untrained.
        prune: a share such as 0.9: cut the circuit to the cones with that much of the alignment.
        class_weight: a dict by class, or "balanced".
        devices: a count, "all" or a list of devices to share the rows in the weight step.
        progress: whether to show a bar on a terminal.
        random_state: seeds the folds and the starting angles.

    Attributes:
        classes_: the labels, sorted, in the order of `predict_proba`'s columns.
        members_: the averaged machines, best first. Each has an `embedding` (with its `kernel`,
            `params`, `weights` and `columns`), a `gamma` and a `strength` (C).
        scaler_: a function from the table's rows to the values that the circuits read.
    """

    def __init__(
        self,
        kernel: str | Kernel | Circuit = "projected",
        *,
        depth: int = _DEPTH,
        block: str | Circuit = _BLOCK,
        steps: int = 100,
        prune: float | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        devices: Devices = None,
        progress: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(
            kernel,
            depth=depth,
            block=block,
            steps=steps,
            prune=prune,
            devices=devices,
            progress=progress,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train the circuits and the machines.

        Args:
            X: (rows, columns) finite numbers.
            y: (rows,) class labels.
            groups: (rows,) labels of rows that belong together, such as a patient's visits.
                Without them, copies of a row and stretches of a series are held out together.

        Returns:
            The fitted classifier.
        """
        x, y = self._training_data(X, y)
        with self._coded(y) as (codes, weights):
            self._fit(x, codes, groups, weights)
        return self

    def refit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the machines to other rows, such as all of them after a held-out score.

        The scaling, the circuits and their settings stay as `fit` chose them, so this is quick.

        Args:
            X: (rows, columns) finite numbers.
            y: (rows,) class labels.

        Returns:
            The refitted classifier.
        """
        x, y = self._refitting_data(X, y)
        with self._coded(y) as (codes, weights):
            self._refit(x, codes, weights)
        return self

    @contextmanager
    def _coded(self, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Class codes and their weights. The model takes the classes only if its fit succeeds."""
        check_classification_targets(y)
        codes, classes = class_codes(y)
        order = np.argsort(classes)
        weights = compute_class_weight(self.class_weight, classes=classes[order], y=y)
        if not (weights > 0).all():
            raise ValueError("`class_weight` must be positive. Drop the rows of a class instead.")
        yield codes, weights[np.argsort(order)]
        self.classes_, self.class_order_ = classes[order], order

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """The logarithm of `predict_proba(X)`, as (rows, classes)."""
        return self._log_probabilities(self._inputs(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Calibrated probabilities, (rows, classes), for `X` of shape (rows, columns)."""
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """For the rows of `X`: log-odds (rows,) of two classes, or else `predict_log_proba`."""
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest classes, (rows,), for `X` of shape (rows, columns)."""
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class LightConeRegressor(RegressorMixin, LightConeModel):
    """Kernel ridge regression on the Gaussian form of a trained quantum kernel.

    It has the search of `LightConeClassifier`.

    Args:
        kernel, depth, block, steps, prune, devices, progress, random_state: as in the classifier.

    Attributes:
        members_, scaler_: as in `LightConeClassifier`.
        trend_: None, unless a linear term in skewed columns was added to the kernel.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train the circuits and the machines.

        Args:
            X: (rows, columns) finite numbers.
            y: (rows,) numbers. A few that lie far from all others are clipped, with a warning.
            groups: (rows,) labels of rows that belong together, such as a patient's visits.

        Returns:
            The fitted regressor.
        """
        x, y = self._training_data(X, y)
        self._fit(x, without_wild_targets(y), groups, may_extrapolate=True)
        return self

    def refit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the machines to other rows, such as all of them after a held-out score.

        The scaling, the circuits and their settings stay as `fit` chose them, so this is quick.

        Args:
            X: (rows, columns) finite numbers.
            y: (rows,) numbers.

        Returns:
            The refitted regressor.
        """
        x, y = self._refitting_data(X, y)
        self._refit(x, without_wild_targets(y))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The predicted numbers, (rows,), for `X` of shape (rows, columns)."""
        return self._outputs(self._inputs(X))[:, 0]


class LightConeFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LightConeModel):
    """The features of the circuit that the classifier or the regressor would rank first.

    They are scaled so that exp(-‖a - b‖²) is the quantum kernel that it would use.

    Args:
        kernel, depth, block, steps, prune, devices, progress, random_state: as in the classifier.
        target_kind: whether `y` holds "classes" or "numbers". With "auto", text, two values and
            up to ten whole codes that count from about zero are classes.
    """

    def __init__(
        self,
        kernel: str | Kernel | Circuit = "projected",
        *,
        depth: int = _DEPTH,
        block: str | Circuit = _BLOCK,
        steps: int = 100,
        prune: float | None = None,
        target_kind: str = "auto",
        devices: Devices = None,
        progress: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(
            kernel,
            depth=depth,
            block=block,
            steps=steps,
            prune=prune,
            devices=devices,
            progress=progress,
            random_state=random_state,
        )
        self.target_kind = target_kind

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train the circuits, and keep the best.

        Args:
            X: (rows, columns) finite numbers.
            y: (rows,) classes or numbers.
            groups: (rows,) labels of rows that belong together, such as a patient's visits.

        Returns:
            The fitted transformer.
        """
        x, values = self._training_data(X, y)
        if holds_classes(y, self.target_kind):
            codes, classes = class_codes(values)
            self._fit(x, codes, groups, np.ones(len(classes)))
        else:
            self._fit(x, without_wild_targets(values), groups)
        self.members_ = self.members_[:1]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The features of the terms with weight, (rows, features), for `X` (rows, columns)."""
        x = self._inputs(X)
        (best,) = self.members_
        return best.embedding(self._scaled(x), features=True).astype(float) * np.sqrt(best.gamma)

    @property
    def _n_features_out(self) -> int:
        return self.members_[0].embedding.n_features
