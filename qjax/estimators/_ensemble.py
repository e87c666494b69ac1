"""Choose embeddings, bandwidths and regularisation by cross-validation, and average the best."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
import sklearn
from scipy import linalg

from qjax.selection import Fold

from ._embeddings import Embedding
from ._machines import Machine

_GAMMAS = (0.03, 0.1, 0.3, 1.0, 3.0)  # for features of total variance 1
_MEMBERS = 5
_MOST_SEARCH_ROWS = 2000
_ENOUGH_HELD_OUT_ROWS = 1000
_HELD_OUT_ROWS_TO_SHORTLIST, _SHORTLIST = 500, 20
_MOST_GRAM_ROWS = 5000
_LANDMARKS = 1500
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Member:
    """exp(-γ·distance to each of `centres`) @ `coefficients` + `intercepts`."""

    embedding: Embedding
    gamma: float
    strength: float
    centres: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        parts = _similarities(self.embedding, self.gamma, x, self.centres)
        return np.concatenate([part @ self.coefficients for part in parts]) + self.intercepts


class _Candidate(NamedTuple):
    embedding: int
    gamma: float
    strength: float


def fit_ensemble(
    machine: Machine,
    embed: Callable[[np.ndarray, int], list[Embedding]],
    finish: Callable[[Embedding, np.ndarray], Embedding],
    x: np.ndarray,
    y: np.ndarray,
    folds: list[Fold],
) -> list[Member]:
    """Members whose outputs add up to the prediction, best first.

    `embed(rows, fold)` trains equally many embeddings in each fold. The members take theirs from
    different folds, `finish` them, and fit their machines on all the rows.
    """
    # Folds of one size share one compiled program.
    n_train = min(len(rows) for rows, _ in folds)
    outputs: dict[_Candidate, list[np.ndarray]] = defaultdict(list)
    trained, judged = [], np.empty(0, int)

    def judge(candidates: list[_Candidate]) -> dict[_Candidate, tuple[float, float]]:
        """Each one's loss and factor, best first."""
        scores = [(c, machine.judge(np.concatenate(outputs[c]), y[judged])) for c in candidates]
        return dict(sorted(scores, key=lambda pair: pair[1][0]))

    for number, (rows, held_out) in enumerate(folds):
        trained.append(embed(rows[:n_train], number))
        if not number:
            candidates = _all_candidates(machine, len(trained[0]))
        elif len(judged) >= _HELD_OUT_ROWS_TO_SHORTLIST:
            candidates = sorted(list(judge(candidates))[:_SHORTLIST])
        rows, held_out = rows[:_MOST_SEARCH_ROWS], held_out[:_MOST_SEARCH_ROWS]
        tried = _try(machine, candidates, trained[-1], x[rows], y[rows], x[held_out])
        for candidate, values in zip(candidates, tried, strict=True):
            outputs[candidate].append(values)
        judged = np.append(judged, held_out)
        if len(judged) >= _ENOUGH_HELD_OUT_ROWS:
            break

    scores = judge(candidates)
    best = list(scores)[: _MEMBERS if len(x) <= _MOST_GRAM_ROWS else 1]
    members = []
    for rank, candidate in enumerate(best):
        fold = rank % len(trained)
        rows = folds[fold][0]
        embedding = finish(trained[fold][candidate.embedding], rows[:n_train])
        factor = scores[candidate][1] / len(best)
        members.append(_fit_member(machine, embedding, candidate, factor, x, y, rows))
    return members


def _all_candidates(machine: Machine, n_embeddings: int) -> list[_Candidate]:
    return [_Candidate(*c) for c in product(range(n_embeddings), _GAMMAS, machine.strengths)]


def _try(
    machine: Machine,
    candidates: list[_Candidate],
    embeddings: list[Embedding],
    x: np.ndarray,
    y: np.ndarray,
    held_out: np.ndarray,
) -> Iterator[np.ndarray]:
    """Each candidate's outputs on the held-out rows. Neighbours in the list share their work."""
    for index, of_embedding in groupby(candidates, lambda candidate: candidate.embedding):
        embedding = embeddings[index]
        embedded = embedding(np.concatenate([x, held_out]))
        distances = embedding.distances(embedded, embedded[: len(x)])
        distances /= embedding.variance(distances[: len(x)])
        for gamma, of_gamma in groupby(of_embedding, lambda candidate: candidate.gamma):
            gram, across = np.split(np.exp(-gamma * distances), [len(x)])
            for candidate in of_gamma:
                with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
                    coefficients, intercepts = machine.fit_gram(gram, y, candidate.strength)
                # SciPy's product, because NumPy's threads would slow its next factorisation.
                yield linalg.blas.dgemm(1, across.T, coefficients, trans_a=True) + intercepts


def _fit_member(
    machine: Machine,
    embedding: Embedding,
    candidate: _Candidate,
    factor: float,
    x: np.ndarray,
    y: np.ndarray,
    shuffled: np.ndarray,
) -> Member:
    exact = len(x) <= _MOST_GRAM_ROWS
    centres = embedding(x if exact else x[shuffled[:_LANDMARKS]])
    distances = embedding.distances(centres, centres)
    gamma = candidate.gamma / embedding.variance(distances)
    gram = np.exp(-gamma * distances, out=distances)
    if exact:
        coefficients, intercepts = machine.fit_gram(gram, y, candidate.strength)
    else:
        values, vectors = linalg.eigh(gram)
        kept = values > 1e-10 * values[-1]
        to_nystrom = vectors[:, kept] / np.sqrt(values[kept])
        features = np.empty((len(x), kept.sum()), np.float32)
        for index, part in enumerate(_similarities(embedding, gamma, x, centres)):
            features[index * _ROWS_AT_ONCE :][: len(part)] = part @ to_nystrom
        slopes, intercepts = machine.fit_features(features, y, candidate.strength)
        coefficients = to_nystrom @ slopes
    used = coefficients.any(axis=1) | (np.arange(len(centres)) == 0)
    return Member(
        embedding,
        gamma,
        candidate.strength,
        centres[used],
        factor * coefficients[used],
        factor * intercepts,
    )


def _similarities(
    embedding: Embedding, gamma: float, x: np.ndarray, centres: np.ndarray
) -> Iterator[np.ndarray]:
    for start in range(0, len(x), _ROWS_AT_ONCE):
        yield np.exp(
            -gamma * embedding.distances(embedding(x[start : start + _ROWS_AT_ONCE]), centres)
        )
