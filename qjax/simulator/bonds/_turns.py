"""The angles of couplings."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import cos_sin, wrapped
from qjax.circuits import Params

from .._angle_table import NO_ANGLE, AngleTable
from .._elementary import Op


def cos_sin_of(
    turns: Sequence[Op | None], params: Params, columns: Array, rate: float = 1.0
) -> tuple[Array, Array]:
    """Of `rate` times each angle, as (turns, samples); with one sample if none reads the data."""
    angles = AngleTable([(turn and turn.angle) or NO_ANGLE for turn in turns])(params, columns)
    rates = np.array([rate * turn.weight if turn else 0 for turn in turns], angles.dtype)
    angles *= rates[:, None]
    return (jnp.cos(angles), jnp.sin(angles)) if angles.shape[1] == 1 else cos_sin(wrapped(angles))
