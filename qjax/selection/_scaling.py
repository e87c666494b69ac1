"""Columns as angles."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import StandardScaler

from qjax._numerics import real_dtype

_CLIP = 3.0


@dataclass(frozen=True, eq=False)
class Standardizer:
    """Mean 0 and variance 1, clipped so that an outlier does not wrap around the circle."""

    mean: np.ndarray
    spread: np.ndarray

    @staticmethod
    def learn(x: np.ndarray) -> "Standardizer":
        scaler = StandardScaler().fit(np.asarray(x, float))
        return Standardizer(scaler.mean_, scaler.scale_)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        scores = x - self.mean
        scores /= self.spread
        return np.clip(scores, -_CLIP, _CLIP, out=scores).astype(real_dtype())
