"""The classical tests: each column alone, then products of two, three and four.

A column enters as its waves, the sine and cosine of 0.7 times its normal score. They are the Bloch
vector of a qubit after the first rotation of the selector's circuit.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import ndtri_exp

from qjax._learning import Units, find_units, normal_scores

from ._evidence import column_deviances, log_tail, product_deviances, standardized
from ._products import multiplied, search_products

FREQUENCY = 0.7  # scores lie within ±3, so the sine is nearly monotone
_RIPPLES = (2.0, 4.0)  # faster waves, for an effect that rises and falls several times
_PRODUCT_KINDS = {2: "pairs", 3: "triples", 4: "quadruples"}
_ROWS_FOR_A_REGRESSOR = 10
_MOST_REGRESSORS, _MOST_REGRESSORS_IN_ALL = 200, 600  # the first, from one test
_FEWEST_CHANGES = _CHANGES_IN_A_BLOCK = 10
_LOOKS, _SECOND_LOOK_BUDGET, _LEVEL_AMONG_KNOWN = 2, 0.05, 0.002
_FLOATS_AT_ONCE = 1 << 22
_MOST_KNOWN_IN_PAIRS = 12  # more would raise the bar nearly to that of all pairs


class Interaction(NamedTuple):
    """Columns whose joint effect on the target is more than the sum of their separate effects.

    Attributes:
        columns: their numbers.
        z: the evidence, in standard deviations.
    """

    columns: tuple[int, ...]
    z: float


class Effect(NamedTuple):
    """A significant product of waves, or a fast wave of one column."""

    columns: tuple[int, ...]
    values: np.ndarray  # (N,)


class Waves(NamedTuple):
    """Each column's sine and cosine, orthonormal. A column of two values has only the sine."""

    values: np.ndarray  # (W, N)
    columns: np.ndarray  # (W,), in rising order
    is_sine: np.ndarray

    @staticmethod
    def of(scores: np.ndarray) -> Waves:
        angles = FREQUENCY * scores.T.astype(np.float32, order="C")
        sines, cosines = standardized(np.sin(angles)), np.cos(angles)
        cosines -= sines * np.mean(sines * cosines, axis=1, keepdims=True)
        both = np.stack([sines, standardized(cosines)], axis=1)
        columns, kinds = np.nonzero(both.any(axis=2))
        return Waves(both[columns, kinds], columns, kinds == 0)


def contrasts(targets: np.ndarray) -> np.ndarray:
    """Orthonormal columns (N, k) that span the normal scores of `targets` (N, c).

    The rarest class comes first, so that it has a column, and a tail, of its own.
    """
    scores = standardized(normal_scores(targets).T).astype(float)
    scores = scores[np.argsort(-np.mean(scores**4, axis=1).round(3), kind="stable")]
    basis, triangle = np.linalg.qr(scores.T)
    return standardized(basis.T[abs(triangle.diagonal()) > 1e-3 * len(basis) ** 0.5]).T


@dataclass(eq=False)
class Search:
    """Tests of one target, in which each step looks only at what the earlier ones left unexplained.

    `levels` gives each kind of test its chance of any false alarm; a kind without one is skipped.
    """

    scores: np.ndarray  # (N, d) normal scores, in the table's order
    waves: Waves
    targets: np.ndarray  # (N, k), from `contrasts`
    units: Units
    levels: Mapping[str, float]

    # For each kind, every column's log p-value, corrected for its number of tests of that kind.
    log_p: dict[str, np.ndarray] = field(default_factory=dict)
    effects: list[Effect] = field(default_factory=list)
    _found: dict[tuple[int, ...], float] = field(default_factory=dict)
    _regressors: list[np.ndarray] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.residuals, self._removed_columns = self.targets, np.empty(0, int)

    @property
    def interactions(self) -> list[Interaction]:
        """Best first."""
        ordered = sorted(self._found.items(), key=lambda item: item[1])
        return [Interaction(columns, float(z_scores(log_p))) for columns, log_p in ordered]

    def run(self) -> Search:
        values, columns, is_sine = self.waves
        self._test_columns("trend", values[is_sine], columns[is_sine])
        self._test_columns("bend", values[~is_sine], columns[~is_sine])
        if "ripple" in self.levels:
            self._test_ripples()
        if "changes" in self.levels:
            self._test_changes()
        self._regress_out_columns()
        self._retest_columns()
        sizes = [size for size, kind in _PRODUCT_KINDS.items() if kind in self.levels]
        for size in sizes:
            self._test_products(_PRODUCT_KINDS[size], size)
        if "known pairs" in self.levels:
            self._test_known_pairs()
        self._retest_columns()
        if self._found and "second look" in self.levels:
            self._look_again(sizes)
        return self

    def combined(self) -> np.ndarray:
        """Each column's log p-value over all kinds, as a multiple of its kind's level."""
        logs = [log_p - np.log(self.levels[kind]) for kind, log_p in self.log_p.items()]
        return np.min(logs, axis=0)

    def significant(self) -> np.ndarray:
        return self.combined() < -np.log(self.scores.shape[1])

    def _passes(self, kind: str, log_p: np.ndarray) -> np.ndarray:
        return log_p < np.log(self.levels[kind] / self.scores.shape[1])

    def _record(self, kind: str, columns: np.ndarray, log_p: np.ndarray) -> None:
        np.minimum.at(self.log_p.setdefault(kind, np.zeros(self.scores.shape[1])), columns, log_p)

    def _test_columns(
        self, kind: str, waves: np.ndarray, columns: np.ndarray, n_rounds: int = 1
    ) -> None:
        deviances = column_deviances(waves, self.residuals, self.units)
        n_tests = n_rounds * np.bincount(columns)[columns]
        self._record(kind, columns, log_tail(deviances, self.targets.shape[1]) + np.log(n_tests))

    def _retest_columns(self) -> None:
        """A weak column stands out once the strong effects are gone."""
        if self._regressors and "retest" in self.levels:
            self._test_columns("retest", self.waves.values, self.waves.columns, n_rounds=2)
            self._regress_out_columns()

    def _look_again(self, sizes: list[int]) -> None:
        """Each product that is removed takes noise with it, and so can uncover weaker ones."""
        for _ in range(_LOOKS):
            n_regressors = len(self._regressors)
            for size in sizes:
                self._test_products("second look", size, _LOOKS * len(sizes), _SECOND_LOOK_BUDGET)
            if len(self._regressors) == n_regressors:
                return

    def _test_ripples(self) -> None:
        scores, slow = self.scores.T.astype(np.float32, order="C"), self.combined()
        ripples = [(wave, frequency) for frequency in _RIPPLES for wave in (np.sin, np.cos)]
        deviances = np.array(
            [column_deviances(wave(f * scores), self.targets, self.units) for wave, f in ripples]
        )
        log_p = log_tail(deviances.max(axis=0), self.targets.shape[1]) + np.log(len(ripples))
        self._record("ripple", np.arange(len(scores)), log_p)
        for column in np.flatnonzero(self._passes("ripple", log_p) & (self.combined() < slow)):
            wave, frequency = ripples[deviances[:, column].argmax()]
            self.effects.append(Effect((int(column),), wave(frequency * scores[column])))

    def _test_changes(self) -> None:
        """Whether a column and the target change together from one row of a unit to the next.

        The levels of a series, or of a patient's visits, are worth few rows; their changes, many.
        """
        rows = np.argsort(self.units.labels, kind="stable")
        together = np.diff(self.units.labels[rows]) == 0
        before, after = rows[:-1][together], rows[1:][together]
        target_changes = self.targets[after] - self.targets[before]
        if np.count_nonzero(target_changes.any(axis=1)) < _FEWEST_CHANGES:
            return
        sines = self.waves.values[self.waves.is_sine]
        changes, units = sines[:, after] - sines[:, before], self.units.take(after)
        if units.kind == "blocks" and len(changes):
            units = find_units(changes.T, target_changes[:, 0], classes=False)
            if units.kind != "blocks":  # neighbouring changes still share a row
                units = Units(np.arange(len(after)) // _CHANGES_IN_A_BLOCK, "blocks")
        basis = linalg.orth(target_changes - target_changes.mean(axis=0), rcond=1e-4)
        deviances = column_deviances(changes, basis * len(basis) ** 0.5, units)
        columns = self.waves.columns[self.waves.is_sine]
        self._record("changes", columns, log_tail(deviances, basis.shape[1]))

    def _test_products(self, kind: str, size: int, n_rounds: int = 1, effort: float = 1) -> None:
        values, columns, is_sine = self.waves
        n_columns = self.scores.shape[1]
        # Columns known to matter take part with both waves; then come the others' sines.
        priority = np.lexsort((self.combined()[columns], ~is_sine & ~self.significant()[columns]))
        products, n_searched = search_products(
            values, columns, priority, self.residuals, size, effort
        )
        if not len(products):
            return
        log_tests = np.log(n_rounds * max(n_searched * size / n_columns, 1))
        log_p = np.zeros(len(products))
        n_parts = 1 + len(products) * len(self.targets) // _FLOATS_AT_ONCE
        for part in np.array_split(np.arange(len(products)), n_parts):
            log_p[part] = self._log_tail(multiplied(values, products[part])) + log_tests
            if len(strong := part[self._passes(kind, log_p[part])]):
                own = self._log_tail(self._own_parts(products[strong])) + log_tests
                log_p[strong] = np.maximum(log_p[strong], own)
        named = removed = self._passes(kind, log_p)
        if kind == "second look":
            # Removing a product of known columns admits no false column, so it needs less proof.
            known = self.significant()[columns[products]].all(axis=1)
            removed = named | (known & (log_p - log_tests < np.log(_LEVEL_AMONG_KNOWN)))
            named = named & ~known
        self._record(kind, columns[products], log_p[:, None])
        order = np.argsort(log_p, kind="stable")
        self._regress_out(multiplied(values, products[order[removed[order]][:_MOST_REGRESSORS]]))
        best_first = order[named[order]]
        members = list(map(tuple, columns[products[best_first]].tolist()))
        for interaction, its_log_p in zip(members, log_p[best_first], strict=True):
            self._found.setdefault(interaction, its_log_p - log_tests)
        features = multiplied(values, products[best_first[:_MOST_REGRESSORS]])
        self.effects += map(Effect, members[:_MOST_REGRESSORS], features, strict=True)

    def _test_known_pairs(self) -> None:
        """Test all the products of two columns that matter as one, since an effect can spread.

        This names a pair, and admits no column.
        """
        known = np.argsort(self.combined(), kind="stable")[: self.significant().sum()]
        pairs = list(combinations(sorted(known[:_MOST_KNOWN_IN_PAIRS].tolist()), 2))
        for pair in (pair for pair in pairs if pair not in self._found):
            waves = (np.flatnonzero(self.waves.columns == column) for column in pair)
            products = np.stack(np.meshgrid(*waves), axis=-1).reshape(-1, 2)
            log_level = np.log(self.levels["known pairs"] / len(pairs))
            log_p = self._joint_log_tail(multiplied(self.waves.values, products))
            if log_p < log_level:
                log_p = max(log_p, self._joint_log_tail(self._own_parts(products)))
            if log_p < log_level:
                self._found[pair] = log_p

    def _joint_log_tail(self, features: np.ndarray) -> float:
        basis = linalg.orth(standardized(features).T, rcond=1e-3).T * len(self.targets) ** 0.5
        deviance = product_deviances(basis, self.residuals, self.units).sum()
        return float(log_tail(deviance, max(len(basis), 1) * self.targets.shape[1]))

    def _log_tail(self, features: np.ndarray) -> np.ndarray:
        deviances = product_deviances(features, self.residuals, self.units)
        return log_tail(deviances, self.targets.shape[1])

    def _own_parts(self, products: np.ndarray) -> np.ndarray:
        """(m, N): each product, less what fewer of its columns explain.

        Among correlated columns, the effect of one would otherwise pass for an interaction: the
        product of two copies' waves is a faster wave of one.
        """
        size, values = products.shape[1], self.waves.values
        subsets = [
            list(part) for count in range(2, size) for part in combinations(range(size), count)
        ]
        parts = multiplied(values, products)
        frequencies = FREQUENCY * np.arange(1, size + 1, dtype=np.float32)
        for part, product in zip(parts, products, strict=True):
            scores = self.scores[:, self.waves.columns[product]].T.astype(np.float32)
            angles = np.concatenate(np.multiply.outer(frequencies, scores))
            lower = [values[product[subset]].prod(axis=0) for subset in subsets]
            part -= _fitted(standardized(np.vstack([np.sin(angles), np.cos(angles), *lower])), part)
        return parts

    def _regress_out_columns(self) -> None:
        """Remove the effects of the columns that have become significant."""
        log_p, columns = self.combined(), self.waves.columns
        new = np.flatnonzero(self.significant())
        waves = np.flatnonzero(np.isin(columns, np.setdiff1d(new, self._removed_columns)))
        self._removed_columns = new
        best_first = waves[np.argsort(log_p[columns[waves]], kind="stable")]
        self._regress_out(self.waves.values[best_first[:_MOST_REGRESSORS]])

    def _regress_out(self, features: np.ndarray) -> None:
        """Least squares on these features, best first, and on all the earlier ones."""
        most = min(len(self.targets) // _ROWS_FOR_A_REGRESSOR, _MOST_REGRESSORS_IN_ALL)
        if not len(features := features[: most - len(self._regressors)]):
            return
        self._regressors.extend(standardized(features))
        self.residuals = self.targets - _fitted(np.array(self._regressors), self.targets)


def _fitted(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Least squares on standardised `features` (m, N), which may repeat each other."""
    features = features.astype(float)
    gram = features @ features.T + 1e-6 * features.shape[1] * np.eye(len(features))
    return features.T @ np.linalg.solve(gram, features @ targets)


def z_scores(log_p: np.ndarray | float) -> np.ndarray:
    """Two-sided p-values as numbers of standard deviations."""
    return -ndtri_exp(log_p - np.log(2))
