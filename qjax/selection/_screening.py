"""Find columns that matter together, and seat them inside one light cone."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import chi2, norm
from sklearn.linear_model import Ridge

from qjax._checks import check_choice
from qjax.kernels import as_targets
from qjax.simulator import check_table

from ._scaling import Standardizer

_FALSE_ALARMS = 0.05
_MOST_PRODUCTS = 4e10  # for each of the two searches; past it, rows and then columns are left out
_FEWEST_ROWS = 2000
_MAIN_EFFECT_ALARMS = 0.01


class Interaction(NamedTuple):
    columns: tuple[int, ...]
    z: float  # the evidence, in standard deviations


@dataclass(frozen=True, eq=False)
class Screening:
    """Significant `interactions`, best first, and the `order` of columns that seats them.

    In `x[:, order]`, a pair shares a first-layer block of `brickwork`, and a triple a cone of
    depth 2. The other columns are paired, the strongest `main_effects` with the weakest.
    """

    interactions: list[Interaction]
    main_effects: np.ndarray
    order: np.ndarray


def screen(x: Any, y: Any, *, largest: int = 3) -> Screening:
    """Test every pair of columns, and with `largest=3` every triple, for a joint effect on `y`.

    >>> x, y = qjax.datasets.parity(jax.random.key(0), 200, n_features=20, columns=(3, 11, 17))
    >>> qjax.screen(x, y).interactions[0].columns
    (3, 11, 17)
    """
    check_choice("largest", largest, (1, 2, 3))
    x = np.asarray(check_table(x, None), float)
    targets = _orthonormal(np.asarray(as_targets(y, len(x), centered=True), float))
    waves = _waves(Standardizer.learn(x)(x))
    scores = np.sum((waves.transpose(0, 2, 1) @ targets) ** 2, axis=(0, 2)) / len(x)
    main_effects = _z_scores(scores, waves.any(axis=1).sum(axis=0) * targets.shape[1])

    found: list[Interaction] = []
    residuals = _without_main_effects(waves, targets, main_effects)
    if largest >= 2 and x.shape[1] >= 2:
        found += _pairs(waves, residuals)
    if largest >= 3 and x.shape[1] >= 3:
        found += _triples(waves[0], residuals, main_effects)
    found.sort(key=lambda interaction: -interaction.z)
    return Screening(found, main_effects, _seat(found, main_effects))


def _orthonormal(targets: np.ndarray) -> np.ndarray:
    """Uncorrelated columns of variance 1 that span the same space."""
    left, singular, _ = np.linalg.svd(targets, full_matrices=False)
    return (left[:, singular > 1e-5 * singular[0]] * math.sqrt(len(targets))).astype(np.float32)


def _waves(x: np.ndarray) -> np.ndarray:
    """(2, N, d): each column's sine and cosine, orthonormal; zero where one adds nothing."""

    def unit(wave: np.ndarray) -> np.ndarray:
        wave = wave - wave.mean(axis=0)
        spread = wave.std(axis=0)
        return wave / np.where(spread > 1e-6, spread, np.inf)

    sines, cosines = unit(np.sin(x, dtype=float)), np.cos(x, dtype=float)
    cosines = unit(cosines - sines * np.mean(sines * cosines, axis=0))
    return np.array([sines, cosines], np.float32)


def _z_scores(scores: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """A χ² as a normal deviate (Wilson and Hilferty), which unlike a p-value cannot underflow."""
    spread = 2 / (9 * np.maximum(freedom, 1))
    return (np.cbrt(scores / np.maximum(freedom, 1)) - 1 + spread) / np.sqrt(spread)


def _without_main_effects(waves: np.ndarray, targets: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Between correlated columns, a main effect would pass for an interaction."""
    strongest = np.argsort(-z)[: len(targets) // 10]
    columns = strongest[z[strongest] > norm.isf(_MAIN_EFFECT_ALARMS / len(z))]
    if not len(columns):
        return targets
    inputs = np.hstack([*waves[:, :, columns]]).astype(float)
    fitted = Ridge().fit(inputs, targets).predict(inputs).reshape(targets.shape)
    return (targets - fitted).astype(np.float32)


def _product_scores(left: np.ndarray, right: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """χ² of each product of a left and a right column, scaled by its own noise."""
    scores = np.zeros((left.shape[1], right.shape[1]), np.float32)
    for residual in residuals.T:
        weighted = left * residual[:, None]
        scores += (weighted.T @ right) ** 2 / np.maximum((weighted**2).T @ right**2, 1e-12)
    return scores


def _some_rows(residuals: np.ndarray, products_per_row: float) -> slice:
    affordable = max(_MOST_PRODUCTS / products_per_row / residuals.shape[1], _FEWEST_ROWS)
    return slice(None, None, math.ceil(len(residuals) / affordable))


def _significant(scores: np.ndarray, freedom: np.ndarray, n_tests: int) -> np.ndarray:
    """Bonferroni, with the critical value computed once for each degree of freedom."""
    critical = chi2.isf(_FALSE_ALARMS / n_tests, np.arange(1, freedom.max() + 2))
    return np.triu(scores > critical[np.maximum(freedom, 1) - 1], 1)


def _pairs(waves: np.ndarray, residuals: np.ndarray) -> list[Interaction]:
    n_columns, ranks = waves.shape[2], waves.any(axis=1).sum(axis=0)
    rows = _some_rows(residuals, 4 * n_columns**2)
    both = np.hstack([*waves[:, rows]])
    scores = _product_scores(both, both, residuals[rows])
    scores = scores.reshape(2, n_columns, 2, n_columns).sum(axis=(0, 2))
    freedom = np.outer(ranks, ranks) * residuals.shape[1]
    passed = _significant(scores, freedom, math.comb(n_columns, 2))
    z = _z_scores(scores[passed], freedom[passed])
    return list(map(Interaction, map(tuple, np.argwhere(passed).tolist()), z.tolist()))


def _triples(sines: np.ndarray, residuals: np.ndarray, effects: np.ndarray) -> list[Interaction]:
    """Products of three sines: one matrix product for each first column."""
    n_rows, n_targets = min(len(sines), _FEWEST_ROWS), residuals.shape[1]
    most_columns = max(int(np.cbrt(3 * _MOST_PRODUCTS / 4 / n_rows / n_targets)), 3)
    columns = np.sort(np.argsort(-effects)[:most_columns])
    rows = _some_rows(residuals, 4 * len(columns) ** 3 / 3)
    sines, residuals = sines[rows][:, columns], residuals[rows]
    found = []
    for first in range(len(columns) - 2):
        later = sines[:, first + 1 :]
        scores = _product_scores(later * sines[:, first, None], later, residuals)
        freedom = np.full(scores.shape, n_targets)
        for others in np.argwhere(_significant(scores, freedom, math.comb(len(columns), 3))):
            z = float(_z_scores(scores[tuple(others)], freedom[0, 0]))
            found.append(Interaction(tuple(columns[[first, *first + 1 + others]].tolist()), z))
    return found


def _seat(interactions: list[Interaction], main_effects: np.ndarray) -> np.ndarray:
    groups: list[list[int]] = []
    group_of: dict[int, list[int]] = {}
    for columns, _ in interactions:
        free = [column for column in columns if column not in group_of]
        seated = [column for column in columns if column in group_of]
        if not seated:
            groups.append(group := free)
        elif len(free) == 1 and len(group := group_of[seated[0]]) == 2 and {*seated} <= {*group}:
            group.sort(key=seated.__contains__)  # the shared column goes in the middle
            group += free
        else:
            continue
        group_of.update(dict.fromkeys(group, group))
    # Pairs go first, to stay on block boundaries. Any three neighbours share a cone of depth 2.
    order = [column for group in sorted(groups, key=len) for column in group]
    rest = [column for column in np.argsort(-main_effects).tolist() if column not in group_of]
    while rest:
        order.append(rest.pop(-(len(order) % 2)))
    return np.array(order)
