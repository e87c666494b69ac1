"""The fold maker."""

import numpy as np

from ._units import Units

Fold = tuple[np.ndarray, np.ndarray]  # the numbers of the training rows and of the held-out rows

_NEVER_HELD_OUT = -1


def make_folds(
    strata: np.ndarray,
    units: Units,
    n_folds: int,
    random: np.random.Generator,
    most_rows: int | None = None,
) -> list[Fold]:
    """Shuffled, stratified folds that keep units whole, on a sample of at most `most_rows` rows.

    Unlike scikit-learn's, they take classes of any size: each fold trains on every class. The rows
    are in an order such that the first k, for any k, are a stratified sample too.
    """
    rows = random.permutation(len(strata))
    rows = rows[np.argsort(strata[rows], kind="stable")]
    strata, labels = strata[rows], units.take(rows).labels
    fold_of = _deal(strata, labels, n_folds)
    sample = _stratified_order(strata, fold_of)[:most_rows]
    rows, fold_of = rows[sample], fold_of[sample]
    numbers = np.unique(fold_of[fold_of != _NEVER_HELD_OUT])
    if len(numbers):
        return [(rows[fold_of != number], rows[fold_of == number]) for number in numbers]
    if units.kind == "rows":
        raise ValueError("`y` has a different class in every row. Is it a number to predict?")
    raise ValueError(
        f"None of the {units.count} {units.kind} of rows can be held out, since each holds all the "
        "rows of some class. The classes cannot be told from the groups."
    )


def _deal(strata: np.ndarray, labels: np.ndarray, n_folds: int) -> np.ndarray:
    """Each row's fold. Units are dealt in turn: by their rarest class, and then largest first."""
    class_sizes, unit_sizes = np.bincount(strata), np.bincount(labels)
    rare_first = np.argsort(class_sizes[strata], kind="stable")
    rarest_class = strata[rare_first][np.unique(labels[rare_first], return_index=True)[1]]
    fold_of_unit = np.empty(len(unit_sizes), int)
    fold_of_unit[np.lexsort((-unit_sizes, rarest_class))] = np.arange(len(unit_sizes)) % n_folds
    for members in np.split(labels, np.flatnonzero(np.diff(strata)) + 1):
        if np.ptp(fold_of_unit[members]) == 0:  # that fold would not train on this class
            fold_of_unit[members[unit_sizes[members].argmin()]] = _NEVER_HELD_OUT
    return fold_of_unit[labels]


def _stratified_order(strata: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """Mix the sorted `strata` evenly, after two rows of each class that lie in different folds."""
    starts = np.searchsorted(strata, strata)
    progress = (np.arange(len(strata)) - starts) / np.bincount(strata)[strata]
    elsewhere = np.flatnonzero(fold_of != fold_of[starts])
    progress[elsewhere[np.unique(strata[elsewhere], return_index=True)[1]]] = 0
    return np.argsort(progress, kind="stable")
