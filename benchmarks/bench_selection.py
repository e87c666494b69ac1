"""The default selector beside classical ones: on tasks with a known answer, and on real tables."""

import warnings
from collections.abc import Callable

import jax
import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.linear_model import LassoCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

import qjax
from benchmarks.harness import Options, Tables
from benchmarks.tasks import real_tables

Task = tuple[np.ndarray, np.ndarray, set[int]]


def hidden_parity(seed: int, size: int, n_features: int, flipped: float) -> Task:
    columns = np.random.default_rng(seed).choice(n_features, size, replace=False).tolist()
    options = {"n_features": n_features, "columns": columns, "flipped": flipped}
    return *qjax.datasets.parity(jax.random.key(seed), 400, **options), set(columns)


def friedman(seed: int) -> Task:
    return *datasets.make_friedman1(200, 30, noise=1.0, random_state=seed), set(range(5))


def noise(seed: int) -> Task:
    random = np.random.default_rng(seed)
    return random.normal(size=(400, 30)), random.choice([-1.0, 1.0], 400), set()


KNOWN: dict[str, Callable[[int], Task]] = {
    "parity pair in 100, a fifth flipped": lambda seed: hidden_parity(seed, 2, 100, 0.2),
    "parity triple in 30": lambda seed: hidden_parity(seed, 3, 30, 0.0),
    "Friedman #1 in 30": friedman,
    "pure noise": noise,
}


def classical_choices(x: np.ndarray, y: np.ndarray, size: int, seed: int) -> dict[str, set[int]]:
    """Each method is told how many columns matter. On noise, it keeps what its own rule keeps."""
    classes, discrete = len(np.unique(y)) == 2, len(np.unique(x)) == 2
    information = mutual_info_classif if classes else mutual_info_regression
    forest = (RandomForestClassifier if classes else RandomForestRegressor)(200, random_state=seed)
    scores = {
        "mutual information": information(x, y, discrete_features=discrete, random_state=seed),
        "L1": abs(LassoCV(random_state=seed).fit(scale(x), y).coef_),
        "forest": forest.fit(x, y).feature_importances_,
    }
    return {
        name: set(np.argsort(-score)[:size] if size else np.flatnonzero(score > score.mean()))
        for name, score in scores.items()
    }


def known_answers(seeds: range) -> pd.DataFrame:
    rows = []
    for name, make in KNOWN.items():
        for seed in seeds:
            x, y, truth = make(seed)
            support = qjax.LightConeSelector(random_state=seed).fit(x, y).get_support(indices=True)
            chosen = {"qjax": set(support)} | classical_choices(x, y, len(truth), seed)
            rows.append({"task": name, "runs": 1} | {k: v == truth for k, v in chosen.items()})
    return pd.DataFrame(rows).groupby("task", sort=False).sum().reset_index()


def accuracy(x: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> float:
    if not x.shape[1]:
        return 0.0
    return make_pipeline(StandardScaler(), SVC()).fit(x[train], y[train]).score(x[test], y[test])


def real_answers(seeds: range) -> pd.DataFrame:
    rows = []
    for name, (x, y) in real_tables().items():
        for seed in seeds:
            split = train_test_split(np.arange(len(x)), test_size=0.3, random_state=seed)
            extra = np.random.default_rng(seed).normal(size=x.shape)
            for table in (x, np.hstack([x, extra])):
                selector = qjax.LightConeSelector(random_state=seed, target_kind="classes")
                kept = selector.fit(table[split[0]], y[split[0]]).get_support()
                rows.append(
                    {
                        "table": name,
                        "classes": len(np.unique(y)),
                        "columns": x.shape[1],
                        "noise added": table.shape[1] - x.shape[1],
                        "kept": kept[: x.shape[1]].sum(),
                        "noise kept": kept[x.shape[1] :].sum(),
                        "SVC, all": accuracy(x, y, *split),
                        "SVC, selected": accuracy(table[:, kept], y, *split),
                    }
                )
        jax.clear_caches()
    means = pd.DataFrame(rows).groupby(["table", "noise added"], sort=False).mean().reset_index()
    means["points lost"] = 100 * (means["SVC, all"] - means["SVC, selected"])
    return means


def run(options: Options) -> Tables:
    warnings.filterwarnings("ignore", "Objective did not converge")
    seeds = range(1000, 1002 if options.quick else 1020)  # none of these chose the defaults
    yield "Runs that chose exactly the true columns", known_answers(seeds)
    yield f"Real tables, means of {len(seeds)} splits", (real := real_answers(seeds))
    yield "Mean over the real tables", real[["noise kept", "points lost"]].mean().to_frame().T
