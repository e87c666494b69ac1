"""The classifier and the regressor, with their defaults, beside a grid-searched RBF SVC or SVR."""

import warnings
from typing import Any

import jax
import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import qjax
from benchmarks.harness import Options, Tables
from benchmarks.tasks import DEVELOPMENT, HELD_BACK, Tasks

MOST_TRAINING_ROWS = 500
SCORES = ["qjax", "tuned RBF", "untrained, unentangled"]


def models(kind: str, n_columns: int, seed: int) -> list[Any]:
    grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": np.logspace(-2, 1.5, 8) / n_columns}
    baseline = make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid))
    ours: Any = qjax.LightConeClassifier
    if kind == "numbers":
        search = make_pipeline(StandardScaler(), GridSearchCV(SVR(), grid | {"C": grid["C"][:4]}))
        baseline = TransformedTargetRegressor(search, transformer=StandardScaler())
        ours = qjax.LightConeRegressor
    return [ours(random_state=seed), baseline, ours(steps=0, block="none", random_state=seed)]


def compare(tasks: Tasks, seeds: range) -> pd.DataFrame:
    rows = []
    for name, (kind, load) in tasks.items():
        if (data := load()) is None:
            continue
        x, y = data
        n_train, scores = min(int(0.7 * len(x)), MOST_TRAINING_ROWS), []
        for seed in seeds:
            strata = None if kind == "numbers" else y
            x_train, x_test, y_train, y_test = train_test_split(
                x, y, train_size=n_train, stratify=strata, random_state=seed
            )
            fitted = (model.fit(x_train, y_train) for model in models(kind, x.shape[1], seed))
            scores.append([model.score(x_test, y_test) for model in fitted])
        means = dict(zip(SCORES, np.mean(scores, axis=0), strict=True))
        rows.append({"task": name, "kind": kind, "training rows": n_train} | means)
        jax.clear_caches()
    return pd.DataFrame(rows)


def run(options: Options) -> Tables:
    warnings.filterwarnings("ignore", "The least populated class")
    seeds = range(100, 101 if options.quick else 110)
    tables = {}
    for half, tasks in (("Development", DEVELOPMENT), ("Held-back", HELD_BACK)):
        tables[f"{half} tasks: accuracy or R², {len(seeds)} splits"] = table = compare(tasks, seeds)
        tables[f"{half} means"] = table.groupby("kind")[SCORES].mean().reset_index()
    return tables
