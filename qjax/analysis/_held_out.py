"""Scoring a recipe: it runs again, selection included, without the rows that it is scored on."""

from multiprocessing.pool import ThreadPool

import numpy as np
import pandas as pd

from qjax._learning import Units
from qjax._threads import one_thread
from qjax.estimators import held_out_split, tuned_rbf
from qjax.tables import Coding

from ._model import TableModel
from ._recipe import Recipe
from ._scores import HeldOutScores, accuracy, r_squared
from ._study import Study


def score_recipe(
    recipe: Recipe, study: Study, x: np.ndarray, units: Units, random_state: int | None
) -> tuple[HeldOutScores, TableModel]:
    """The scores, and the model that earned the first of them."""
    classes = study.has_classes
    rows, held_out = held_out_split(x, study.target.values, classes, random_state, units.labels)
    rows = np.sort(rows)
    training, test, test_units = study.take(rows), study.take(held_out), units.take(held_out)
    coding = Coding.learn(training.features, keep=training.keep)
    x_train, y_train = coding.apply(training.features)[0], training.target.values

    # The baseline's search uses one core and frees the interpreter. Unlike an executor, this pool
    # does not make Ctrl-C wait for it.
    with one_thread(), ThreadPool(1) as pool:
        search = pool.apply_async(tuned_rbf, (x_train, y_train, classes, units.labels[rows]))
        model = recipe.fit(training, coding, recipe.choose(training, coding, x_train)[1])
        baseline = search.get()

    usual = pd.Series(y_train).mode()[0] if classes else y_train.mean()
    predictions = {
        "qjax": model.predict(test.features)["prediction"].to_numpy(),
        "baseline": baseline.predict(coding.apply(test.features)[0]),
        "majority": np.full(len(held_out), usual),
    }
    score = accuracy if classes else r_squared
    scores = HeldOutScores(
        metric="accuracy" if classes else "R²",
        **{name: score(test.target.values, one, test_units) for name, one in predictions.items()},
        training_rows=len(rows),
        test_rows=len(held_out),
        test_units=test_units.count,
    )
    return scores, model
