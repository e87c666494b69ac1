"""The columns for which no other can stand in, by backward elimination in least squares."""

import numpy as np
from scipy.special import chdtrc

Terms = dict[tuple[int, ...], np.ndarray]  # the features (m, N) that read just these columns

_ROWS_FOR_A_FEATURE = 10  # with fewer, chance decides which columns survive
_LEVEL = 0.01
_CLEARLY_WORSE = 10.0  # a deviance: about three standard deviations
_SUBSTITUTES = 4


class _LeastSquares:
    """Fits on the terms that lie within a mask of the columns, all from one Gram matrix."""

    def __init__(self, terms: Terms, targets: np.ndarray) -> None:
        features = np.vstack([*terms.values()], dtype=float)
        size, n_rows = features.shape
        self.columns = np.unique(np.concatenate([*terms]))
        reads = [np.isin(self.columns, columns) for columns in terms]
        self.reads = np.repeat(reads, [len(values) for values in terms.values()], axis=0)
        self.gram = features @ features.T + 1e-4 * n_rows * np.eye(size)
        errors = targets - features.T @ np.linalg.solve(self.gram, features @ targets)
        noise = np.sum(errors**2, axis=0) / (n_rows - size) + 1e-4
        self.cross = features @ targets / np.sqrt(noise)

    def _problem(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        used = ~self.reads[:, ~kept].any(axis=1)
        return self.gram[np.ix_(used, used)], self.cross[used], self.reads[used]

    def explained(self, kept: np.ndarray) -> float:
        """The deviance that the `kept` columns explain."""
        gram, cross, _ = self._problem(kept)
        return float(np.sum(cross * np.linalg.solve(gram, cross)))

    def p_values(self, kept: np.ndarray) -> np.ndarray:
        """For each of the `kept` columns, that it adds nothing to the others."""
        gram, cross, reads = self._problem(kept)
        inverse = np.linalg.inv(gram)
        slopes, p_values = inverse @ cross, []
        for own in reads.T[kept]:
            rises = slopes[own] * np.linalg.solve(inverse[np.ix_(own, own)], slopes[own])
            p_values.append(chdtrc(rises.size, rises.sum()))
        return np.array(p_values)

    def has_a_substitute(self, place: int, kept: np.ndarray) -> bool:
        """Whether one of the most similar dropped columns does about as well as this kept one."""
        alone = self.reads & (self.reads.sum(axis=1, keepdims=True) == 1)
        likeness = np.sum(self.gram[alone[:, place]] ** 2, axis=0) @ alone
        dropped, least = np.flatnonzero(~kept), self.explained(kept) - _CLEARLY_WORSE
        for other in dropped[np.argsort(-likeness[dropped])[:_SUBSTITUTES]]:
            swapped = kept.copy()
            swapped[[place, other]] = False, True
            if self.explained(swapped) > least:
                return True
        return False


def irreplaceable(terms: Terms, targets: np.ndarray) -> np.ndarray:
    """The survivors of the elimination that have no substitute, or all if most have none."""
    if not terms or sum(map(len, terms.values())) * _ROWS_FOR_A_FEATURE > len(targets):
        return np.empty(0, int)
    model = _LeastSquares(terms, targets)
    kept = np.ones(len(model.columns), bool)
    while kept.any() and (p_values := model.p_values(kept)).max() > _LEVEL / len(kept):
        kept[np.flatnonzero(kept)[p_values.argmax()]] = False
    survivors = np.flatnonzero(kept).tolist()
    firm = [place for place in survivors if not model.has_a_substitute(place, kept)]
    return model.columns[np.array(survivors if 2 * len(firm) > len(survivors) else firm, int)]
