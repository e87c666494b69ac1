"""Classical shadows: records of random Pauli measurements (Huang, Kueng and Preskill, 2020)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from qjax._checks import is_traced

# An alignment's norm is of degree four in the state, so it takes four independent estimates.
PARTS = 4
_FLOATS_AT_ONCE = 1 << 24


class Snapshots(NamedTuple):
    """Each is (N, snapshots, qubits). Recipes 0, 1, 2 are X, Y, Z; bit 0 is the eigenvalue +1."""

    bits: Any
    recipes: Any

    @property
    def n_wires(self) -> int:
        return self.bits.shape[2]

    def directions(self, axes: Sequence[int]) -> Any:
        """(N, snapshots, axes, 3): the Bloch vector of each outcome."""
        bits, recipes = (part[:, :, np.array(axes), None] for part in self)
        return (1 - 2 * bits.astype(np.int8)) * (recipes == np.arange(3).reshape(1, 1, 1, 3))

    def expectations(self, groups: Sequence[tuple[int, ...]]) -> list[Any]:
        """For each group, (N, 1 + PARTS, words): from all snapshots, and then from each part."""
        library: Any = jnp if is_traced(self.bits) else np
        n_states, count, _ = self.bits.shape
        if count < (needed := max(3 ** max(map(len, groups)), PARTS)):
            raise ValueError(
                f"{count} snapshots a state are too few for a cone of {max(map(len, groups))} "
                f"qubits, which needs at least {needed} to measure each of its bases once on "
                "average. Lower the depth, or take more snapshots."
            )
        found = []
        for axes in groups:
            step = max(_FLOATS_AT_ONCE // (count << len(axes) + 1), 1)
            chunks = (
                Snapshots(*(part[at : at + step] for part in self))
                for at in range(0, n_states, step)
            )
            found.append(library.concatenate([chunk._estimates(library, axes) for chunk in chunks]))
        return found

    def _estimates(self, library: Any, axes: tuple[int, ...]) -> Any:
        # One snapshot estimates I as 1, the Pauli that it measured as ±3, and the others as 0.
        directions = 3.0 * self.directions(axes)
        letters = library.concatenate([library.ones_like(directions[..., :1]), directions], axis=-1)
        halves = []
        for half in np.array_split(np.arange(len(axes)), 2):
            words = letters[:, :, 0, :1]
            for at in half:
                words = (words[..., None] * letters[:, :, at, None]).reshape(*words.shape[:2], -1)
            halves.append(words)
        sums = library.stack(
            [halves[0][:, at::PARTS].mT @ halves[1][:, at::PARTS] for at in range(PARTS)], axis=1
        ).reshape(len(letters), PARTS, -1)
        sums = library.concatenate([sums.sum(axis=1, keepdims=True), sums], axis=1)
        return sums / sums[..., :1]  # the identity's sum is the number of snapshots


def checked_snapshots(bits: Any, recipes: Any) -> Snapshots:
    arrays = {"bits": np.asarray(bits), "recipes": np.asarray(recipes)}
    shapes = [array.shape for array in arrays.values()]
    if shapes[0] != shapes[1] or len(shapes[0]) != 3 or 0 in shapes[0]:
        raise ValueError(
            "`bits` and `recipes` must each have shape (states, snapshots, qubits), got "
            f"{shapes[0]} and {shapes[1]}."
        )
    meanings = {"bits": "0 (the eigenvalue +1) or 1", "recipes": "0 (X), 1 (Y) or 2 (Z)"}
    for (name, array), n_values in zip(arrays.items(), (2, 3), strict=True):
        for index in np.argwhere(~np.isin(array, range(n_values)))[:1].tolist():
            raise ValueError(f"`{name}` must be {meanings[name]}, got {array[*index]} at {index}.")
    return Snapshots(*(array.astype(np.int8) for array in arrays.values()))
