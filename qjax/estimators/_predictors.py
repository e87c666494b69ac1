"""The classifier, the regressor and the feature transformer."""

from typing import Any, Self

import jax
import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qjax._checks import check_count
from qjax.selection import (
    Standardizer,
    class_codes,
    holds_classes,
    progress_bar,
    prune,
    strata_of,
    targets_of,
)

from ._common import as_kernel, as_key, make_folds
from ._embeddings import Embedding, train_embeddings
from ._ensemble import Member, fit_ensemble
from ._machines import Machine, RidgeMachine, SupportVectorMachine, log_probabilities

_FOLDS = 5
_MOST_CIRCUIT_ROWS = 25_000
_MOST_CLASSES = 200


class _LightConeModel(BaseEstimator):
    def __init__(
        self,
        kernel: Any = "projected",
        *,
        depth: int = 2,
        block: Any = "cz",
        steps: int = 100,
        prune: float | None = None,
        devices: Any = None,
        progress: bool = False,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.depth = depth
        self.block = block
        self.steps = steps
        self.prune = prune
        self.devices = devices
        self.progress = progress
        self.random_state = random_state

    def _training_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        x, y = validate_data(self, X, y, dtype=[np.float64, np.float32], ensure_min_samples=4)
        self.standardizer_ = Standardizer.learn(x)
        return self.standardizer_(x), y

    def _inputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "members_")
        return self.standardizer_(validate_data(self, X, dtype=np.float64, reset=False))

    def _outputs(self, X: Any) -> np.ndarray:
        x = self._inputs(X)
        return np.sum([member(x) for member in self.members_], axis=0)

    def _fit_classes(self, x: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> None:
        if len(weights) > _MOST_CLASSES:
            raise ValueError(f"`y` has {len(weights)} classes; the limit is {_MOST_CLASSES}.")
        self._fit(SupportVectorMachine(weights), x, codes)

    def _fit(self, machine: Machine, x: np.ndarray, y: np.ndarray) -> None:
        classes = isinstance(machine, SupportVectorMachine)
        strata, targets = strata_of(y, classes), targets_of(y, classes)
        kernel = as_kernel(self.kernel, x.shape[1], self.depth, self.block)
        key, steps = as_key(self.random_state), check_count("steps", self.steps, 0)
        folds = make_folds(strata, _FOLDS, _MOST_CIRCUIT_ROWS, key)
        options = {"steps": steps, "seat": isinstance(self.kernel, str), "devices": self.devices}

        def embed(rows: np.ndarray, fold: int) -> list[Embedding]:
            fold_key = jax.random.fold_in(key, fold)
            embeddings = train_embeddings(kernel, x[rows], targets[rows], key=fold_key, **options)
            bar.update()
            if self.prune is None:
                return embeddings
            return [one.sparse(x[rows], targets[rows], self.prune) for one in embeddings]

        def finish(embedding: Embedding, rows: np.ndarray) -> Embedding:
            if self.prune is None:
                return embedding
            return Embedding.of(prune(embedding.as_fit(x[rows], targets[rows])))

        with progress_bar(self.progress, len(folds), "folds") as bar:
            self.members_: list[Member] = fit_ensemble(machine, embed, finish, x, y, folds)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class LightConeClassifier(ClassifierMixin, _LightConeModel):
    """Support vector machines on the Gaussian form of a trained quantum kernel.

    It standardises the columns, and picks the stopping point, the bandwidth and C by
    cross-validation on the training rows. Past 5,000 rows it works on Nyström features.

    Args:
        kernel: "projected", "fisher", "fidelity", or your own `Kernel` or `Circuit`.
        depth, block: as in `brickwork`.
        steps: the longest training tried; 0 leaves the circuit untrained.
        prune: a share such as 0.9: cut the circuit to the cones with that much of the alignment.
        class_weight: a dict by class, or "balanced".
        devices, progress: as in `train`.

    Attributes:
        members_: the averaged machines, best first. Each has an `embedding` (with its `kernel`,
            `params`, `weights` and `columns`), a `gamma` and a `strength` (C).
    """

    def __init__(
        self,
        kernel: Any = "projected",
        *,
        depth: int = 2,
        block: Any = "cz",
        steps: int = 100,
        prune: float | None = None,
        class_weight: Any = None,
        devices: Any = None,
        progress: bool = False,
        random_state: Any = None,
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

    def fit(self, X: Any, y: Any) -> Self:
        x, y = self._training_data(X, y)
        check_classification_targets(y)
        codes, classes = class_codes(y)
        self.class_order_ = np.argsort(classes)
        self.classes_ = classes[self.class_order_]
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        if not (weights > 0).all():
            raise ValueError("`class_weight` must be positive. Drop the rows of a class instead.")
        self._fit_classes(x, codes, weights[np.argsort(self.class_order_)])
        return self

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return log_probabilities(self._outputs(X), len(self.classes_))[:, self.class_order_]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated on out-of-fold predictions; the likeliest class is the one predicted."""
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """Log-odds for two classes, log-probabilities for more."""
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class LightConeRegressor(RegressorMixin, _LightConeModel):
    """Kernel ridge regression, with the arguments and the search of `LightConeClassifier`."""

    def fit(self, X: Any, y: Any) -> Self:
        x, y = self._training_data(X, y)
        self._fit(RidgeMachine(), x, y.astype(float))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0]


class LightConeFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _LightConeModel):
    """The features of the circuit that the classifier or the regressor would rank first.

    They are scaled so that exp(-‖a - b‖²) is the kernel that it would use. A target of text, of
    two values or of a few whole numbers counts as classes.
    """

    def fit(self, X: Any, y: Any) -> Self:
        x, y = self._training_data(X, y)
        if holds_classes(y, "auto"):
            codes, classes = class_codes(y)
            self._fit_classes(x, codes, np.ones(len(classes)))
        else:
            self._fit(RidgeMachine(), x, y.astype(float))
        self.members_ = self.members_[:1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        return self._features(self._inputs(X))

    def _features(self, x: np.ndarray) -> np.ndarray:
        (best,) = self.members_
        return best.embedding(x, features=True).astype(float) * np.sqrt(best.gamma)

    @property
    def _n_features_out(self) -> int:
        return self._features(np.zeros((1, self.n_features_in_))).shape[1]
