"""Selection tasks whose true columns are known. Each is a function of a seed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from scipy import io, signal
from sklearn import datasets

import qjax
from benchmarks.harness import shared_table

ROWS, COLUMNS = 1000, 20
TRUE = [2, 7, 12, 17]
MADELON = {28, 48, 64, 105, 128, 153, 241, 281, 318, 336}
MADELON |= {338, 378, 433, 442, 451, 453, 455, 472, 475, 493}


class Task(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    truth: set[int]
    groups: np.ndarray | None = None


# A table's rows: columns, the target's own noise, and each row's group if there are groups.
Rows = tuple[np.ndarray, np.ndarray, np.ndarray | None]
Maker = Callable[[int], Task | None]


def independent(random: np.random.Generator, shape: tuple[int, int] = (ROWS, COLUMNS)) -> Rows:
    return random.normal(size=shape), random.normal(size=shape[0]), None


def _autoregressive(values: np.ndarray, axis: int) -> np.ndarray:
    """Variance 1, and a correlation of 0.9 between neighbours along `axis`."""
    steps = np.moveaxis(values, axis, 0) * np.sqrt(1 - 0.9**2)
    steps[0] /= np.sqrt(1 - 0.9**2)
    return np.moveaxis(signal.lfilter([1], [1, -0.9], steps, axis=0), 0, axis)


def correlated(random: np.random.Generator) -> Rows:
    x, noise, _ = independent(random)
    return _autoregressive(x, axis=1), noise, None


def heavy_tailed(random: np.random.Generator) -> Rows:
    return random.standard_t(1.5, (ROWS, COLUMNS)), random.standard_t(1.5, ROWS), None


def repeated(random: np.random.Generator) -> Rows:
    """Each row twice, in no order."""
    x, noise, _ = independent(random)
    rows = random.permutation(ROWS) // 2
    return x[rows], noise[rows], None


def grouped(random: np.random.Generator) -> Rows:
    """100 patients with 10 visits each. Four fifths of every variance lies between patients."""
    patients = random.permutation(ROWS) // 10
    own, visits = random.normal(size=(2, ROWS, COLUMNS + 1))
    values = np.sqrt(0.8) * own[patients] + np.sqrt(0.2) * visits
    return values[:, 1:], values[:, 0], patients


def serial(random: np.random.Generator) -> Rows:
    x, noise, _ = independent(random)
    return _autoregressive(x, axis=0), _autoregressive(noise, axis=0), None


def timestamped(random: np.random.Generator) -> Rows:
    x, noise, _ = serial(random)
    x[:, 0] = np.arange(ROWS)
    return x, noise, None


def rare_flags(random: np.random.Generator) -> Rows:
    """Columns of 0 and 1, each 1 in a share of the rows from 0.5% to 50%."""
    flags = random.random((ROWS, COLUMNS)) < np.geomspace(0.005, 0.5, COLUMNS)
    return flags.astype(float), random.normal(size=ROWS), None


def noise(rows: Callable[[np.random.Generator], Rows], seed: int) -> Task:
    """The target is a number for even seeds, and one of two classes for odd seeds."""
    x, y, groups = rows(np.random.default_rng(seed))
    return Task(x, (y > 0).astype(int) if seed % 2 else y, set(), groups)


def linear(rows: Callable[[np.random.Generator], Rows], seed: int) -> Task:
    x, errors, groups = rows(np.random.default_rng(seed))
    return Task(x, x[:, TRUE].sum(axis=1) + errors, set(TRUE), groups)


def one_wild_target(seed: int) -> Task:
    task = linear(independent, seed)
    task.y[0] = 999
    return task


def skewed_target(seed: int) -> Task:
    task = linear(independent, seed)
    return task._replace(y=np.exp(task.y))


def heavy_tailed_errors(seed: int) -> Task:
    return linear(lambda random: (independent(random)[0], *heavy_tailed(random)[1:]), seed)


def sorted_by(column: int | None, rows: Callable[[np.random.Generator], Rows], seed: int) -> Task:
    """Sorted by a column, or with None by the target."""
    x, y, truth, _ = linear(rows, seed)
    order = np.argsort(y if column is None else x[:, column])
    return Task(x[order], y[order], truth)


def noisy_copies(seed: int) -> Task:
    x, errors, _ = independent(random := np.random.default_rng(seed))
    predictor = random.normal(size=ROWS)
    x[:, :10] = predictor[:, None] + 0.1 * x[:, :10]
    return Task(x, (predictor + 0.5 * errors > 0).astype(int), set(range(10)))


def wild_cells(seed: int) -> Task:
    x, errors, _ = independent(np.random.default_rng(seed), (400, COLUMNS))
    y = (x[:, 7] + 0.5 * errors > 0).astype(int)
    x[:3, 7] = 9999
    return Task(x, y, {7})


def multiplexer(seed: int) -> Task:
    """Three address bits say which of eight data bits is the label."""
    x = np.random.default_rng(seed).integers(2, size=(ROWS, COLUMNS))
    return Task(x.astype(float), x[np.arange(ROWS), 3 + x[:, :3] @ [1, 2, 4]], set(range(11)))


def variance(seed: int) -> Task:
    x, errors, _ = independent(np.random.default_rng(seed))
    return Task(x, errors * np.exp(0.5 * (x[:, 2] + x[:, 7])), {2, 7})


def rare_class(seed: int) -> Task:
    x, errors, _ = independent(np.random.default_rng(seed))
    score = x[:, TRUE[:3]].sum(axis=1) + 1.5 * errors
    return Task(x, (score > np.quantile(score, 0.98)).astype(int), set(TRUE[:3]))


def checkerboard(seed: int) -> Task:
    """Four cells by four, on two of eight columns."""
    x = np.random.default_rng(seed).uniform(0, 4, (ROWS, 8))
    return Task(x, np.floor(x[:, [2, 7]]).sum(axis=1).astype(int) % 2, {2, 7})


def ripple(seed: int) -> Task:
    x, errors, _ = independent(np.random.default_rng(seed))
    return Task(x, np.sin(4 * x[:, 2]) + 0.5 * errors, {2})


def hidden_parity(size: int, n_features: int, flipped: float, seed: int) -> Task:
    columns = np.random.default_rng(seed).choice(n_features, size, replace=False).tolist()
    options = {"n_features": n_features, "columns": columns, "flipped": flipped}
    return Task(*qjax.datasets.parity(jax.random.key(seed), 400, **options), set(columns))


def friedman(seed: int) -> Task:
    return Task(*datasets.make_friedman1(200, 30, noise=1.0, random_state=seed), set(range(5)))


def rebate(name: str, seed: int) -> Task | None:
    """One of ReBATE's simulated genotype tables. The seed shuffles its rows."""
    if (path := shared_table(f"rebate-{name}.tsv.gz")) is None:
        return None
    table = pd.read_csv(path, sep="\t").sample(frac=1, random_state=seed)
    y = table.pop("Class").to_numpy()
    truth = np.flatnonzero(table.columns.str.startswith("M"))
    return Task(table.to_numpy(float), y, set(truth.tolist()))


def matlab_table(name: str) -> tuple[np.ndarray, np.ndarray] | None:
    if (path := shared_table(f"{name}.mat")) is None:
        return None
    arrays = io.loadmat(path)
    return arrays["X"].astype(float), arrays["Y"].ravel()


NOISE: dict[str, Maker] = {
    "independent": partial(noise, independent),
    "correlated": partial(noise, correlated),
    "heavy-tailed": partial(noise, heavy_tailed),
    "repeated": partial(noise, repeated),
    "grouped": partial(noise, grouped),
    "serial": partial(noise, serial),
    "60 rows of 2,000 columns": partial(noise, partial(independent, shape=(60, 2000))),
    "serial, with a timestamp": partial(noise, timestamped),
    "rare flags": partial(noise, rare_flags),
}
SIGNAL: dict[str, Maker] = {
    "each row twice": partial(linear, repeated),
    "100 patients, 10 visits each": partial(linear, grouped),
    "serial rows": partial(linear, serial),
    "ten noisy copies of one predictor": noisy_copies,
    "columns correlated at 0.9": partial(linear, correlated),
    "one target of 999": one_wild_target,
    "skewed target": skewed_target,
    "t(1.5) errors": heavy_tailed_errors,
    "three cells of 9999": wild_cells,
    "sorted by the target": partial(sorted_by, None, independent),
    "sorted by a true column": partial(sorted_by, TRUE[0], independent),
    "correlated, sorted by a true column": partial(sorted_by, TRUE[1], correlated),
    "XOR of three genotypes": partial(rebate, "xor3"),
    "XOR of four genotypes": partial(rebate, "xor4"),
    "three-way epistasis": partial(rebate, "epistasis3"),
    "heterogeneous epistasis": partial(rebate, "heterogeneous"),
    "11-bit multiplexer": multiplexer,
    "signal in the variance": variance,
    "a class of 2%": rare_class,
    "sin(4x)": ripple,
    "checkerboard": checkerboard,
    "parity pair in 100, a fifth flipped": partial(hidden_parity, 2, 100, 0.2),
    "parity triple in 30": partial(hidden_parity, 3, 30, 0.0),
    "Friedman #1 in 30": friedman,
}
