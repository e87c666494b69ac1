"""The Synthetic set of Tomesh, Gokhale, Anschuetz and Chong (arXiv:2004.14970)."""

import numpy as np
from jax import Array

from qjax._checks import check_count
from qjax._numerics import host_generator

_FAR_CLUSTERS = 10
_FAR_CLUSTER_ROWS = 5


def rare_clusters(key: Array, n_rows: int = 40_000, *, n_features: int = 512) -> np.ndarray:
    """One tight cluster near the origin; the last 50 rows form ten distant clusters of five.

    A small uniform sample misses those 50 rows, which is the case that coresets are made for.

    Args:
        key: draws the rows.
        n_rows: how many there are.
        n_features: how many columns there are.

    Returns:
        The rows, (n_rows, n_features), in float32.
    """
    n_far = _FAR_CLUSTERS * _FAR_CLUSTER_ROWS
    check_count("n_rows", n_rows, minimum=n_far + 1)
    check_count("n_features", n_features)
    random = host_generator(key)
    x = random.standard_normal((n_rows, n_features), np.float32)
    x[:-n_far] *= random.uniform(0, 0.05, n_features)
    far = x[-n_far:].reshape(_FAR_CLUSTERS, _FAR_CLUSTER_ROWS, n_features)
    far *= random.uniform(0, 0.1, (_FAR_CLUSTERS, 1, n_features))
    far += random.uniform(0, 1, (_FAR_CLUSTERS, 1, n_features))
    return np.abs(x, out=x)
