"""Search the products of two, three or four columns' waves, as matrix products."""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

# Multiply-adds for each size of product. Past them, rows and then waves are left out of the search.
_BUDGETS = {2: 2e10, 3: 1e10, 4: 2e9}
_FEWEST_ROWS = 2000
_ROWS_OF_OVERHEAD = 250  # handling a product's score costs about as much as this many rows
_FACTORS_AT_ONCE = 256
_SHORTLIST = 2000  # about this many products pass the search by chance
_BEST_OVERALL, _BEST_OF_A_COLUMN = 100, 2


class Shortlist(NamedTuple):
    products: np.ndarray  # (m, size) numbers of waves
    n_searched: int


def search_products(
    waves: np.ndarray,
    columns: np.ndarray,
    priority: np.ndarray,
    targets: np.ndarray,
    size: int,
    effort: float,
) -> Shortlist:
    """The products of `size` waves, from as many columns, that best match `targets` (N, k).

    `waves` is (W, N), sorted by the `columns` that they read. If not all are affordable, those
    first in `priority` take part. `effort` scales the budget.
    """
    n_rows, n_targets = targets.shape
    budget = effort * _BUDGETS[size] / n_targets
    most_products = budget / (min(n_rows, _FEWEST_ROWS) + _ROWS_OF_OVERHEAD)
    admitted = np.sort(priority[: int((most_products * math.factorial(size)) ** (1 / size)) + 1])
    if not (n_searched := _count_products(columns[admitted], size)):
        return Shortlist(np.empty((0, size), int), 0)
    n_used = min(int(max(budget / n_searched, _FEWEST_ROWS)), n_rows)
    rows = np.arange(n_used) * n_rows // n_used
    threshold = chi2.isf(min(_SHORTLIST / n_searched, 0.5), n_targets)
    products, scores = _scan(
        waves[np.ix_(admitted, rows)], columns[admitted], targets[rows], size, float(threshold)
    )
    products = admitted[products[np.argsort(-scores, kind="stable")]]
    return Shortlist(products[_leading(columns[products])], n_searched)


def multiplied(waves: np.ndarray, products: np.ndarray) -> np.ndarray:
    """(m, N): for each row of `products`, the product of those waves."""
    values = waves[products[:, 0]]
    for factors in products.T[1:]:
        values *= waves[factors]
    return values


def _count_products(columns: np.ndarray, size: int) -> int:
    """A column has one wave or two, and a product takes at most one of them."""
    counts = np.bincount(columns)
    singles, doubles = int(np.sum(counts == 1)), int(np.sum(counts == 2))
    return sum(
        math.comb(singles, size - taken) * math.comb(doubles, taken) * 2**taken
        for taken in range(size + 1)
    )


def _scan(
    waves: np.ndarray, columns: np.ndarray, targets: np.ndarray, size: int, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """The products whose score passes `threshold`, and their scores.

    A product is a left factor times a right factor of later columns, each of one wave or two. So
    the sums over rows, for a block of left factors and every right one, are one matrix product.
    """
    lefts, rights = _factors(columns, (size + 1) // 2), _factors(columns, size // 2)
    lefts = lefts[np.argsort(lefts[:, -1], kind="stable")]
    right_values, right_starts = multiplied(waves, rights), columns[rights[:, 0]]
    right_squares = right_values**2
    targets = np.ascontiguousarray(targets.T, np.float32)
    products, scores = [], []
    for block in np.split(lefts, range(_FACTORS_AT_ONCE, len(lefts), _FACTORS_AT_ONCE)):
        ends, values = columns[block[:, -1]], multiplied(waves, block)
        later = slice(np.searchsorted(right_starts, ends[0], "right"), None)
        total = np.zeros((len(block), len(rights[later])), np.float32)
        for target in targets:
            terms = values * target
            sums = terms @ right_values[later].T
            variances = np.square(terms, out=terms) @ right_squares[later].T
            variances += 1e-12
            total += np.divide(np.square(sums, out=sums), variances, out=sums)
        total *= ends[:, None] < right_starts[later]
        passed = np.flatnonzero(total > threshold)
        if len(passed) > _SHORTLIST:
            passed = passed[np.argpartition(-total.flat[passed], _SHORTLIST)[:_SHORTLIST]]
        left, right = np.unravel_index(passed, total.shape)
        products.append(np.hstack([block[left], rights[later][right]]))
        scores.append(total[left, right])
    return np.concatenate(products), np.concatenate(scores)


def _factors(columns: np.ndarray, size: int) -> np.ndarray:
    """Every wave, or every pair of waves from two columns, in order."""
    if size == 1:
        return np.arange(len(columns))[:, None]
    return np.argwhere(columns[:, None] < columns)


def _leading(columns: np.ndarray) -> np.ndarray:
    """Of products (m, size) in order of merit: the best of all, and the best of each column."""
    by_column = np.argsort(columns, axis=None, kind="stable")
    sorted_columns = columns.ravel()[by_column]
    places = np.arange(len(by_column)) - np.searchsorted(sorted_columns, sorted_columns)
    leading = by_column[places < _BEST_OF_A_COLUMN] // columns.shape[1]
    return np.union1d(leading, np.arange(min(len(columns), _BEST_OVERALL)))
