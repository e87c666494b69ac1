"""Training that is quick enough to repeat in every fold."""

from typing import Any

import numpy as np
from jax import Array

from qjax.kernels import CircuitKernel, Kernel

from .training import Fit, adam, train


def start_params(kernel: Kernel, key: Array, **options: float) -> Any:
    """`kernel.init`; only a circuit knows a `spread` and a `scale`."""
    return kernel.init(key, **options) if isinstance(kernel, CircuitKernel) else kernel.init(key)


def train_briefly(kernel: Kernel, x: Any, targets: np.ndarray, key: Array, **options: Any) -> Fit:
    """One short round on standardised columns, from angles small enough to keep the signal."""
    options |= {"optimizer": adam(0.05), "max_rounds": 1, "progress": False}
    start = start_params(kernel, key, spread=1.0, scale=0.7)
    return train(kernel, x, targets, key=key, start=start, **options)
