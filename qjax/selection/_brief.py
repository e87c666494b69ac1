"""Training that is quick enough to repeat in every fold."""

from typing import Any

import numpy as np
from jax import Array

from qjax._learning import columns_as_given
from qjax.kernels import CircuitKernel, Kernel

from .training import Fit, adam, train


def start_params(kernel: Kernel, key: Array, **options: float) -> Any:
    """`kernel.init`; only a circuit knows a `spread` and a `scale`."""
    return kernel.init(key, **options) if isinstance(kernel, CircuitKernel) else kernel.init(key)


def check_whole_table(kernel: Kernel, x: np.ndarray, key: Array, name: str) -> None:
    """Find an undefined angle before `x` is split, as a fold's error would name the wrong row."""
    kernel.prepare(x[:1], name)
    if (as_given := columns_as_given(kernel, x.shape[1])).any():  # the others will be scaled
        kernel.check_data(kernel.check_params(kernel.init(key)), np.where(as_given, x, 0), name)


def train_briefly(kernel: Kernel, x: Any, targets: np.ndarray, key: Array, **options: Any) -> Fit:
    """One short round on standardised columns, from angles small enough to keep the signal."""
    options |= {"optimizer": adam(0.05), "max_rounds": 1, "progress": False}
    start = start_params(kernel, key, spread=1.0, scale=0.7)
    return train(kernel, x, targets, key=key, start=start, **options)
