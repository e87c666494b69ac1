"""A predictor's fit, from checked rows to its members."""

from __future__ import annotations

from typing import TYPE_CHECKING

import jax
import numpy as np
from numpy.typing import ArrayLike

from qjax._checks import check_count
from qjax._learning import (
    Scaler,
    columns_as_given,
    find_units,
    make_folds,
    normal_scores,
    skewed_columns,
    strata_of,
    targets_of,
)
from qjax._numerics import host_generator, next_power_of_two
from qjax._progress import progress_bar
from qjax.kernels import Kernel
from qjax.selection._internal import check_whole_table

from ._common import as_kernel, as_key
from ._embeddings import Embedding
from ._ensemble import Table, fit_ensemble, refit_ensemble
from ._machines import Machine, RidgeMachine, SupportVectorMachine
from ._members import Member, Trend, trend_features
from ._skewed import choose_scaling
from ._training import Trainer, pruned, thinned

if TYPE_CHECKING:
    from ._predictors import LightConeModel

_FOLDS = 5
_MOST_CIRCUIT_ROWS = 25_000
_MOST_CLASSES = 200


def fit_predictor(
    model: LightConeModel,
    x: np.ndarray,
    y: np.ndarray,
    groups: ArrayLike | None,
    class_weights: np.ndarray | None,
    may_extrapolate: bool,
) -> tuple[Scaler, Trend | None, list[Member]]:
    """With `class_weights`, `y` holds class codes; without them, numbers."""
    classes = class_weights is not None
    if class_weights is not None and len(class_weights) > _MOST_CLASSES:
        raise ValueError(f"`y` has {len(class_weights)} classes; the limit is {_MOST_CLASSES}.")
    kernel, steps = _kernel_of(model, x.shape[1]), check_count("steps", model.steps, 0)
    trainer = Trainer(kernel, steps, not isinstance(model.kernel, str), model.devices)
    key, units = as_key(model.random_state), find_units(x, y, classes, groups)
    if trainer.own_circuit:
        check_whole_table(kernel, x, key, "X")
    strata, targets = strata_of(y, classes), targets_of(y, classes)
    folds = make_folds(strata, units, _FOLDS, host_generator(key), _MOST_CIRCUIT_ROWS)

    as_given = columns_as_given(kernel, x.shape[1])
    scaler, trend = choose_scaling(x, targets, units, folds, as_given, may_extrapolate)
    table = Table(scaler(x), trend_features(trend, x), y)
    if not classes and skewed_columns(y):  # the circuit would align with the tail's few rows
        targets = normal_scores(y)

    def embed(rows: np.ndarray, fold: int) -> list[Embedding]:
        data = table.scaled[rows], targets[rows]
        embeddings = trainer(*data, jax.random.fold_in(key, fold))
        bar.update()
        if model.prune is None:
            return embeddings
        return [thinned(embedding, *data, model.prune) for embedding in embeddings]

    def finish(embedding: Embedding, rows: np.ndarray) -> Embedding:
        if model.prune is None:
            return embedding
        return pruned(embedding, table.scaled[rows], targets[rows])

    with progress_bar(model.progress, len(folds), "folds") as bar:
        return scaler, trend, fit_ensemble(_machine(class_weights), embed, finish, table, folds)


def refit_predictor(
    model: LightConeModel, x: np.ndarray, y: np.ndarray, class_weights: np.ndarray | None
) -> list[Member]:
    table = Table(model._scaled(x), trend_features(model.trend_, x), y)
    shuffled = host_generator(as_key(model.random_state)).permutation(len(x))
    return refit_ensemble(_machine(class_weights), model.members_, table, shuffled)


def _machine(class_weights: np.ndarray | None) -> Machine:
    return RidgeMachine() if class_weights is None else SupportVectorMachine(class_weights)


def _kernel_of(model: LightConeModel, n_columns: int) -> Kernel:
    """The default circuit comes in few widths, so that tables share its compiled programs.

    These are 1 to 4, the even numbers up to 16, and then four in each doubling: 20, 24, 28, 32, 40.
    """
    if model.kernel == "projected" and model.prune is None and model.steps and n_columns > 4:
        spacing = max(next_power_of_two(n_columns) // 8, 2)
        n_columns += -n_columns % spacing
    return as_kernel(model.kernel, n_columns, model.depth, model.block)
