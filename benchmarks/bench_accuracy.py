"""The classifier and the regressor, with their defaults, beside a grid-searched RBF SVC or SVR."""

from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import qjax
from benchmarks.harness import Options, Tables, map_over_cores
from benchmarks.tasks import DEVELOPMENT, HELD_BACK
from qjax.estimators import tuned_rbf

MOST_TRAINING_ROWS = 500
SCORES = ["qjax", "tuned RBF", "untrained, unentangled"]


def fitted_models(x: np.ndarray, y: np.ndarray, classes: bool, seed: int) -> list[Any]:
    ours = qjax.LightConeClassifier if classes else qjax.LightConeRegressor
    plain = ours(steps=0, block="none", random_state=seed)
    return [ours(random_state=seed).fit(x, y), tuned_rbf(x, y, classes), plain.fit(x, y)]


def split_scores(x: np.ndarray, y: np.ndarray, classes: bool, seed: int) -> list[float]:
    n_train = min(int(0.7 * len(x)), MOST_TRAINING_ROWS)
    x_train, x_test, y_train, y_test = train_test_split(
        x, y, train_size=n_train, stratify=y if classes else None, random_state=seed
    )
    return [model.score(x_test, y_test) for model in fitted_models(x_train, y_train, classes, seed)]


def task_scores(seeds: range, name: str) -> dict[str, Any] | None:
    kind, load = (DEVELOPMENT | HELD_BACK)[name]
    if (data := load()) is None:
        return None
    scores = np.mean([split_scores(*data, kind != "numbers", seed) for seed in seeds], axis=0)
    jax.clear_caches()
    return {"task": name, "kind": kind} | dict(zip(SCORES, scores, strict=True))


def run(options: Options) -> Tables:
    seeds = range(100, 101 if options.quick else 110)
    for half, tasks in (("Development", DEVELOPMENT), ("Held-back", HELD_BACK)):
        table = pd.DataFrame(filter(None, map_over_cores(partial(task_scores, seeds), tasks)))
        yield f"{half} tasks: accuracy or R², {len(seeds)} splits", table
        yield f"{half} means", table.groupby("kind")[SCORES].mean().reset_index()
