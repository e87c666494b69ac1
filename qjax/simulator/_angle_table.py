"""Many angle expressions evaluated at once, one vector operation for each form."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._numerics import real_dtype
from qjax.circuits import Angle, Params

from ._indexing import take

NO_ANGLE = Angle.of(0)  # pads a table


class AngleTable:
    """Angles that differ only in their leaves' indices or values have one form."""

    def __init__(self, angles: Sequence[Angle]) -> None:
        members: dict[tuple[str, ...], list[int]] = {}
        for slot, angle in enumerate(angles):
            members.setdefault(tuple(node.op for node in angle.nodes()), []).append(slot)
        self.forms = [angles[slots[0]] for slots in members.values()]  # one example of each
        self._leaves = [
            np.array([[leaf.args[0] for leaf in angles[slot].leaves()] for slot in slots]).T
            for slots in members.values()
        ]
        self._order = np.argsort([slot for slots in members.values() for slot in slots])

    def __call__(self, params: Params, columns: Array | None = None) -> Array:
        """(angles, samples) from `columns` of shape (features, samples).

        If no angle reads the data, there is one sample.
        """
        values = self._evaluate(jnp, params, columns, lambda c: jnp.asarray(c, real_dtype()), take)
        return take(values, self._order)

    def on_host(self, params: dict[str, np.ndarray], columns: np.ndarray) -> np.ndarray:
        """The same in NumPy, in the precision of the arguments."""
        return self._evaluate(np, params, columns, np.asarray, _rows)[self._order]

    def bound(self, params: dict[str, np.ndarray], largest: np.ndarray) -> np.ndarray:
        """For sums and products: the angles' largest sizes, given those of the columns."""
        return self._evaluate(np, {k: abs(v) for k, v in params.items()}, largest, abs, _rows)

    def _evaluate(
        self, library: Any, params: Mapping, columns: Any, constant: Callable, pick: Callable
    ) -> Any:
        sources = {
            "parameter": params["angles"][:, None],
            "scale": params["scales"][:, None],
            "column": columns,
        }
        leaves = (leaf for own in self._leaves for leaf in own)

        def next_leaf(kind: str, _: Any) -> Any:
            if kind == "constant":
                return constant(next(leaves)[:, None])
            return pick(sources[kind], next(leaves).astype(np.int32))

        values = [form.evaluate(next_leaf, library) for form in self.forms]
        n_samples = max(value.shape[1] for value in values)
        return library.concatenate([library.broadcast_to(v, (len(v), n_samples)) for v in values])


def _rows(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return array[rows]
