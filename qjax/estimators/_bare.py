"""Saved predictors without scikit-learn, whose import is a quarter of `qjax predict`'s time."""

import os
from typing import Any

import numpy as np

from ._members import Predictions
from .files import load_as


class _Bare(Predictions):
    def __init__(self, **settings: Any) -> None:
        """The settings are for fitting, which this cannot do."""


class _BareClassifier(_Bare):
    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return np.exp(self._log_probabilities(x))


class _BareRegressor(_Bare):
    def predict(self, x: np.ndarray) -> np.ndarray:
        return self._outputs(x)[:, 0]


def load_bare(path: str | os.PathLike[str]) -> Any:
    """As `load`, but a classifier or regressor can only predict, and trusts its input."""
    return load_as(path, {"classifier": _BareClassifier, "regressor": _BareRegressor})
