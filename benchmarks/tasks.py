"""Tables for the quality benchmarks."""

from collections.abc import Callable

import jax
import numpy as np
from sklearn import datasets

import qjax
from benchmarks.harness import shared_table
from qjax.tables import Coding, read_table, split_target

Data = tuple[np.ndarray, np.ndarray]


def from_shared(name: str, target: str | int) -> Data | None:
    if (path := shared_table(name)) is None:
        return None
    rest, column = split_target(read_table(path), target)
    return Coding.learn(rest).apply(rest)[0], np.asarray(column.values)


def present(tables: dict[str, Data | None]) -> dict[str, Data]:
    return {name: data for name, data in tables.items() if data is not None}


def real_tables() -> dict[str, Data]:
    """Classification tables whose columns are correlated."""
    return present(
        {
            "breast cancer": datasets.load_breast_cancer(return_X_y=True),
            "wine": datasets.load_wine(return_X_y=True),
            "penguins": from_shared("penguins.csv", "species"),
            "yeast": from_shared("yeast.data", -1),
            "red wine": from_shared("winequality-red.csv", "quality"),
        }
    )


def _checkerboard(n_rows: int, n_columns: int, n_used: int, cells: int) -> Data:
    x = np.random.default_rng(0).uniform(0, cells, (n_rows, n_columns))
    return x, np.floor(x[:, :: n_columns // n_used][:, :n_used]).sum(axis=1).astype(int) % 2


def _hidden_parity(n_features: int, columns: tuple[int, ...], flipped: float) -> Data:
    options = {"n_features": n_features, "columns": columns, "flipped": flipped}
    return qjax.datasets.parity(jax.random.key(0), 500, **options)


# The defaults were checked on the first half alone. Each task is its kind and its loader.
Tasks = dict[str, tuple[str, Callable[[], Data | None]]]
DEVELOPMENT: Tasks = {
    "breast cancer": ("classes", lambda: datasets.load_breast_cancer(return_X_y=True)),
    "iris": ("classes", lambda: datasets.load_iris(return_X_y=True)),
    "yeast": ("classes", lambda: from_shared("yeast.data", -1)),
    "HTRU2": ("classes", lambda: from_shared("HTRU_2.csv", "class")),
    "moons": ("classes", lambda: datasets.make_moons(200, noise=0.25, random_state=0)),
    "clusters": (
        "classes",
        lambda: datasets.make_classification(400, 20, n_informative=6, random_state=0),
    ),
    "parity pair in 40": ("hidden", lambda: _hidden_parity(40, (3, 27), 0.05)),
    "diabetes": ("numbers", lambda: datasets.load_diabetes(return_X_y=True)),
    "Friedman #1": ("numbers", lambda: datasets.make_friedman1(300, noise=1, random_state=0)),
}
HELD_BACK: Tasks = {
    "wine": ("classes", lambda: datasets.load_wine(return_X_y=True)),
    "digits": ("classes", lambda: datasets.load_digits(return_X_y=True)),
    "penguins": ("classes", lambda: from_shared("penguins.csv", "species")),
    "red wine": ("classes", lambda: from_shared("winequality-red.csv", "quality")),
    "circles": ("classes", lambda: datasets.make_circles(200, noise=0.1, random_state=0)),
    "checkerboard": ("classes", lambda: _checkerboard(500, 2, 2, 4)),
    "parity triple in 30": ("hidden", lambda: _hidden_parity(30, (2, 11, 25), 0.0)),
    "XOR of reals in 30": ("hidden", lambda: _checkerboard(500, 30, 2, 2)),
    "red wine score": ("numbers", lambda: from_shared("winequality-red.csv", "quality")),
    "Friedman #3": ("numbers", lambda: datasets.make_friedman3(300, noise=0.1, random_state=0)),
}
