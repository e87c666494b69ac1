"""The classifier and the regressor, with their defaults, beside tuned RBF machines and LightGBM."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import train_test_split

import qjax
from benchmarks.harness import Options, Tables, installed, map_over_cores
from benchmarks.tasks import DEVELOPMENT, HELD_BACK, Data, Tasks
from qjax.estimators import tuned_rbf

MOST_TRAINING_ROWS = 500
SKEWED_ROWS, SKEWED_TEST_ROWS, SKEWED_COLUMNS = 1000, 3000, 20

Scores = dict[str, float]  # by model


def lightgbm(classes: bool) -> dict[str, BaseEstimator]:
    """With its defaults, if it is installed."""
    if not installed("lightgbm"):
        return {}
    from lightgbm import LGBMClassifier, LGBMRegressor

    return {"LightGBM": (LGBMClassifier if classes else LGBMRegressor)(verbose=-1, n_jobs=1)}


def split_scores(x: np.ndarray, y: np.ndarray, classes: bool, seed: int) -> Scores:
    n_train = min(int(0.7 * len(x)), MOST_TRAINING_ROWS)
    x, x_test, y, y_test = train_test_split(
        x, y, train_size=n_train, stratify=y if classes else None, random_state=seed
    )
    ours = qjax.LightConeClassifier if classes else qjax.LightConeRegressor
    models = {
        "qjax": ours(random_state=seed).fit(x, y),
        "untrained, unentangled": ours(steps=0, block="none", random_state=seed).fit(x, y),
        "tuned RBF": tuned_rbf(x, y, classes),
    } | {name: model.fit(x, y) for name, model in lightgbm(classes).items()}
    return {name: model.score(x_test, y_test) for name, model in models.items()}


def task_scores(seeds: Iterable[int], name: str) -> pd.DataFrame:
    """A row for each split; none if the task's table is absent."""
    kind, load = (DEVELOPMENT | HELD_BACK)[name]
    if (data := load()) is None:
        return pd.DataFrame()
    return pd.DataFrame(
        {"task": name, "kind": kind, "seed": seed} | split_scores(*data, kind != "numbers", seed)
        for seed in seeds
    )


def with_errors(scores: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each model's mean over the seeds, ± its standard error."""
    groups = scores.drop(columns="seed").groupby(by, sort=False)
    means, errors = (table.map("{:.3f}".format) for table in (groups.mean(), groups.sem()))
    return (means + " ± " + errors).reset_index()


def summary(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each task, and then the mean of each kind of task."""
    means = scores.drop(columns="task").groupby(["kind", "seed"], as_index=False).mean()
    return with_errors(pd.concat([scores, means.assign(task="Mean")]), ["task", "kind"])


def accuracy_table(tasks: Tasks, seeds: Iterable[int]) -> pd.DataFrame:
    return summary(pd.concat(map_over_cores(partial(task_scores, seeds), tasks)))


def _signal(x: np.ndarray) -> np.ndarray:
    return x[:, :4].sum(axis=1)


def _spoilt(values: np.ndarray, cells: tuple, wild: float) -> np.ndarray:
    values = values.copy()
    values[cells] = wild
    return values


# From standard normal columns z and noise e. The wild cells are among the training rows.
SKEWED: dict[str, Callable[[np.ndarray, np.ndarray], Data]] = {
    "linear in lognormal columns": lambda z, e: (np.exp(z), _signal(np.exp(z)) + e),
    "linear in their logarithms": lambda z, e: (np.exp(z), _signal(z) + e),
    "lognormal target": lambda z, e: (z, np.exp(_signal(z) / 2 + e / 4)),
    "three cells of 9999": lambda z, e: (_spoilt(z, np.s_[:3, 0], 9999), _signal(z) + e),
    "one target of 999": lambda z, e: (z, _spoilt(_signal(z) + e, (0,), 999)),
}


def skewed_scores(seeds: Iterable[int], name: str) -> pd.DataFrame:
    results, n_rows = [], SKEWED_ROWS + SKEWED_TEST_ROWS
    for seed in seeds:
        random = np.random.default_rng(seed)
        data = SKEWED[name](
            random.normal(size=(n_rows, SKEWED_COLUMNS)), random.normal(size=n_rows)
        )
        training, test = zip(*(np.split(part, [SKEWED_ROWS]) for part in data), strict=True)
        models = {"qjax": qjax.LightConeRegressor(random_state=seed), "ridge": RidgeCV()}
        models |= lightgbm(classes=False)
        scores = {label: model.fit(*training).score(*test) for label, model in models.items()}
        results.append({"task": name, "seed": seed} | scores)
    return pd.DataFrame(results)


def skewed_table(seeds: Iterable[int]) -> pd.DataFrame:
    return with_errors(pd.concat(map_over_cores(partial(skewed_scores, seeds), SKEWED)), ["task"])


def run(options: Options) -> Tables:
    seeds = range(100, 102 if options.quick else 110)
    for half, tasks in (("Development", DEVELOPMENT), ("Held-back", HELD_BACK)):
        yield f"{half} tasks: accuracy or R², {len(seeds)} splits", accuracy_table(tasks, seeds)
    yield f"Skewed tasks: R², {len(seeds[:5])} seeds", skewed_table(seeds[:5])
