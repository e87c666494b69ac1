"""Where each Pauli word's expectation stands. Words count up in I, X, Y, Z, first wire slowest."""

from collections.abc import Iterable
from functools import cache

import numpy as np

Subsystems = tuple[tuple[int, ...], ...]


@cache
def words_on(places: tuple[int, ...], width: int) -> np.ndarray:
    """Among the words on `width` wires, those on `places` in that order, with I elsewhere."""
    letters = np.indices((4,) * len(places)).reshape(len(places), -1)
    return 4 ** (width - 1 - np.array(places)) @ letters


def word_rows(
    parts: Iterable[tuple[int, tuple[int, ...]]], width: int, identity: bool
) -> np.ndarray:
    """In a stack of readings of `width` wires: the rows of each (reading, places), end to end."""
    skipped = int(not identity)
    return np.concatenate(
        [reading * 4**width + words_on(places, width)[skipped:] for reading, places in parts]
    )
