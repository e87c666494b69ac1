"""Telling copies of a row from rows that are equal by chance, as genotypes often are."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

_TIMES_CHANCE = 2  # copies repeat this much more often than rows of shuffled columns do
_FEWEST_ORIGINALS = 10  # fewer distinct rows are the levels of a category


def first_copies(x: np.ndarray) -> np.ndarray:
    """For each row, the first row that it copies, or itself."""
    n_rows, no_hash = len(x), np.zeros(len(x), np.uint64)
    hashes = sum(_variable_hashes(x), no_hash)
    _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    if _FEWEST_ORIGINALS <= len(firsts) < n_rows:
        random = np.random.default_rng(0)  # fixed: the units are a property of the table
        shuffled = sum(map(random.permutation, _variable_hashes(x)), no_hash)
        if n_rows - len(firsts) > _TIMES_CHANCE * (n_rows - len(pd.unique(shuffled))):
            return firsts[places]
    return np.arange(n_rows)


def _variable_hashes(x: np.ndarray) -> Iterator[np.ndarray]:
    """A hash of each row's value, for each variable. Their sum is a hash of the row."""
    for number, variable in enumerate(_variables(x)):
        yield pd.util.hash_array(pd.util.hash_array(variable + 0.0) + np.uint64(number))


def _variables(x: np.ndarray) -> Iterator[np.ndarray]:
    """The columns, with each run of one-hot columns as the single category that it codes."""
    category = np.zeros(len(x))
    for number, column in enumerate(x.T, 1):
        is_set = column == 1
        if np.count_nonzero(column) > np.count_nonzero(is_set):
            yield column.astype(float)
            continue
        if category[is_set].any():
            yield category
            category = np.zeros(len(x))
        category[is_set] = number
    yield category
