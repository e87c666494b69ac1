"""Choose embeddings, bandwidths and regularisation by cross-validation, and average the best."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from scipy import linalg

from qjax._learning import Fold

from ._embeddings import Embedding
from ._machines import Machine, held_out_outputs
from ._members import Member, similarities

_GAMMAS = (0.03, 0.1, 0.3, 1.0, 3.0)  # for features of total variance 1
_MEMBERS = 5
_MOST_SEARCH_ROWS = 2000
_ENOUGH_HELD_OUT_ROWS = 1000
_HELD_OUT_ROWS_TO_SHORTLIST, _SHORTLIST = 500, 20
# A machine's time grows as the square or the cube of its rows, so a long fold shortlists on a few.
_LONG_FOLD_ROWS, _TRIAL_ROWS = 1500, 750
_MOST_GRAM_ROWS = 5000
_LANDMARKS = 1500


class Table(NamedTuple):
    scaled: np.ndarray  # what the circuit reads
    linear: np.ndarray  # the trend's features; there may be none
    y: np.ndarray  # class codes or numbers


class _Candidate(NamedTuple):
    embedding: int
    gamma: float
    strength: float


class _Choice(NamedTuple):
    embedding: Embedding
    gamma: float
    strength: float
    calibration: float
    relative: bool = True  # whether `gamma` is for features of variance 1, or for them as they are


def fit_ensemble(
    machine: Machine,
    embed: Callable[[np.ndarray, int], list[Embedding]],
    finish: Callable[[Embedding, np.ndarray], Embedding],
    table: Table,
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
        return _ranked(
            machine, {c: np.concatenate(outputs[c]) for c in candidates}, table.y[judged]
        )

    for number, (rows, held_out) in enumerate(folds):
        trained.append(embed(rows[:n_train], number))
        rows, held_out = rows[:_MOST_SEARCH_ROWS], held_out[:_MOST_SEARCH_ROWS]
        if not number:
            candidates = _first_candidates(machine, trained[0], table, (rows, held_out))
        elif len(judged) >= _HELD_OUT_ROWS_TO_SHORTLIST:
            candidates = _shortlist(judge(candidates))
        tried = _try(machine, candidates, trained[-1], table, (rows, held_out))
        for candidate, values in zip(candidates, tried, strict=True):
            outputs[candidate].append(values)
        judged = np.append(judged, held_out)
        if len(judged) >= _ENOUGH_HELD_OUT_ROWS:
            break

    scores = judge(candidates)
    choices = []
    for rank, candidate in enumerate(list(scores)[: _count_members(table)]):
        fold = rank % len(trained)
        embedding = finish(trained[fold][candidate.embedding], folds[fold][0][:n_train])
        choices.append(
            _Choice(embedding, candidate.gamma, candidate.strength, scores[candidate][1])
        )
    return [_fit_member(machine, choice, len(choices), table, folds[0][0]) for choice in choices]


def refit_ensemble(
    machine: Machine, members: list[Member], table: Table, shuffled: np.ndarray
) -> list[Member]:
    """The members' machines fitted to other rows, with no training and no search."""
    members, refitted = members[: _count_members(table)], []
    for member in members:
        if member.calibration is None:
            raise ValueError("This model was saved without what `refit` needs. Use `fit`.")
        choice = _Choice(member.embedding, member.gamma, member.strength, member.calibration, False)
        refitted.append(_fit_member(machine, choice, len(members), table, shuffled))
    return refitted


def _count_members(table: Table) -> int:
    return _MEMBERS if len(table.y) <= _MOST_GRAM_ROWS else 1


def _first_candidates(
    machine: Machine, embeddings: list[Embedding], table: Table, fold: Fold
) -> list[_Candidate]:
    """Every combination of settings, or for a long fold those that do best on part of it."""
    rows, held_out = fold
    every = [_Candidate(*c) for c in product(range(len(embeddings)), _GAMMAS, machine.strengths)]
    if len(rows) < _LONG_FOLD_ROWS:
        return every
    tried = _try(machine, every, embeddings, table, (rows[:_TRIAL_ROWS], held_out))
    return _shortlist(_ranked(machine, dict(zip(every, tried, strict=True)), table.y[held_out]))


def _ranked(
    machine: Machine, outputs: dict[_Candidate, np.ndarray], y: np.ndarray
) -> dict[_Candidate, tuple[float, float]]:
    """Each candidate's held-out loss and its factor, best first."""
    scores = [(candidate, machine.judge(values, y)) for candidate, values in outputs.items()]
    return dict(sorted(scores, key=lambda pair: pair[1][0]))


def _shortlist(best_first: Iterable[_Candidate]) -> list[_Candidate]:
    return sorted(list(best_first)[:_SHORTLIST])


def _try(
    machine: Machine,
    candidates: list[_Candidate],
    embeddings: list[Embedding],
    table: Table,
    fold: Fold,
) -> Iterator[np.ndarray]:
    """Each candidate's outputs on the held-out rows. Neighbours in the list share their work."""
    rows, both = fold[0], np.concatenate(fold)
    trend = table.linear[both] @ table.linear[rows].T if table.linear.size else None
    values = np.empty((len(both), len(rows)))
    scratch = np.empty(values.shape, np.float32)
    for index, of_embedding in groupby(candidates, lambda candidate: candidate.embedding):
        embedding = embeddings[index]
        embedded = embedding(table.scaled[both])
        distances = embedding.distances(embedded, embedded[: len(rows)])
        distances /= embedding.variance(distances[: len(rows)])
        # Single precision is enough to rank candidates, and its exponential is far quicker.
        distances = distances.astype(np.float32)
        for gamma, of_gamma in groupby(of_embedding, lambda candidate: candidate.gamma):
            strengths = [candidate.strength for candidate in of_gamma]
            values[:] = _gaussian(distances, gamma, out=scratch)
            if trend is not None:
                values += trend
            yield from held_out_outputs(machine, values, table.y[rows], strengths)


def _gaussian(distances: np.ndarray, gamma: float, out: np.ndarray) -> np.ndarray:
    """In place, since a fresh matrix of this size costs as much as its exponentials."""
    return np.exp(np.multiply(distances, -gamma, out=out), out=out)


def _fit_member(
    machine: Machine,
    choice: _Choice,
    n_members: int,
    table: Table,
    shuffled: np.ndarray,
) -> Member:
    (x, linear, y), embedding, factor = table, choice.embedding, choice.calibration / n_members
    exact = len(x) <= _MOST_GRAM_ROWS
    centres = embedding(rows_of_centres := x if exact else x[shuffled[:_LANDMARKS]])
    are_chains = centres.ndim > 2
    distances = embedding.distances(centres, centres)
    gamma = choice.gamma / (embedding.variance(distances) if choice.relative else 1)
    gram = _gaussian(distances, gamma, out=distances)
    if exact:
        if linear.size:
            gram += linear @ linear.T
        ((coefficients, intercepts),) = machine.fit_gram(gram, y, [choice.strength])
        slopes = linear.T @ coefficients
    else:
        values, vectors = linalg.eigh(gram)
        kept = values > 1e-10 * values[-1]
        to_nystrom = vectors[:, kept] / np.sqrt(values[kept])
        features = np.empty((len(x), kept.sum() + linear.shape[1]), np.float32)
        for rows, part in similarities(embedding, gamma, x, centres):
            features[rows] = np.hstack([part @ to_nystrom, linear[rows]])
        solution, intercepts = machine.fit_features(features, y, choice.strength)
        coefficients, slopes = to_nystrom @ solution[: kept.sum()], solution[kept.sum() :]
    used = coefficients.any(axis=1) | (np.arange(len(centres)) == 0)
    return Member(
        embedding,
        gamma,
        choice.strength,
        (rows_of_centres if are_chains else centres)[used],
        factor * coefficients[used],
        factor * intercepts,
        factor * slopes if linear.size else None,
        choice.calibration,
        are_chains,
    )
