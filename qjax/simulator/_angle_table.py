"""Many angle expressions evaluated at once, one vector operation for each form."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import real_dtype
from qjax.circuits import Angle, Params

from ._indexing import take


class AngleTable:
    def __init__(self, angles: Sequence[Angle]) -> None:
        members: dict[Angle, list[int]] = {}
        for slot, angle in enumerate(angles):
            members.setdefault(_form(angle), []).append(slot)
        self._leaves = {
            form: np.array([[leaf.args[0] for leaf in angles[slot].leaves()] for slot in slots]).T
            for form, slots in members.items()
        }
        self._order = np.argsort([slot for slots in members.values() for slot in slots])

    def __call__(self, params: Params, columns: Array | None = None) -> Array:
        """(angles, samples) from `columns` of shape (features, samples); one sample without."""
        sources = {
            "parameter": params["angles"][:, None],
            "scale": params["scales"][:, None],
            "column": columns,
        }
        values = [
            form.evaluate(partial(_next_leaf, sources, iter(leaves)), jnp)
            for form, leaves in self._leaves.items()
        ]
        return take(jnp.concatenate(values), self._order)


def _form(angle: Angle) -> Angle:
    return angle.replace_leaves(lambda leaf: Angle(leaf.op, (None,)))


def _next_leaf(sources: dict[str, Any], leaves: Any, kind: str, _: None) -> Array:
    if kind == "constant":
        return jnp.asarray(next(leaves)[:, None], real_dtype())
    return take(sources[kind], next(leaves).astype(np.int32))
