"""Clustering beside k-means, and the comparison of Tomesh et al. (arXiv:2004.14970)."""

import itertools
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_wine, make_blobs

from benchmarks.harness import Options, Tables, installed, measure_in_turns, shared_table, time_once
from qjax import CoresetKMeans, clustering, plots, qaoa
from qjax.clustering import Coreset
from qjax.datasets import rare_clusters
from qjax.tables import read_table

# The paper's cost of 2-means on its coreset, over that of 2-means on all rows, by coreset size.
PUBLISHED = {
    "Yeast": {5: 1.139, 10: 1.081, 20: 1.060},
    "HTRU2": {5: 1.028, 10: 1.095, 20: 1.016},
    "Synthetic": {5: 1.361, 10: 1.188, 20: 1.079},
}
TRUE_CLUSTERS = {"s1": 15, "s3": 15, "a1": 20, "a3": 50, "birch1": 100}
COMPARED_CORESETS = ["microclusters", "sensitivity"]
ORDERS = {"order 0": 0, "order 1": 1, "order 2": 2, "exact": "exact"}


def run(options: Options) -> Tables:
    yield "Cost over that of KMeans(n_init=10), and warm seconds", against_kmeans(options.quick)
    yield "Warm seconds at k = 16", many_rows(20_000 if options.quick else 1_000_000)
    seeds = range(2 if options.quick else 10)
    n_trials = 4 if options.quick else 100
    comparison, defaults, optimum = [], [], []
    for name, x in data_sets(options).items():
        print(f"Clustering {name}, {x.shape[0]} × {x.shape[1]}", file=sys.stderr)
        reference = cost(x, KMeans(2, n_init=10, random_state=0).fit(x).cluster_centers_)
        table = paper_comparison(name, x, reference, seeds)
        bars = table.set_index(table["method"] + ", m = " + table["m"].astype(str))
        bars = bars[["best", "published"]].rename(columns={"best": f"best of {len(seeds)}"})
        figure = plots.cost_bars(bars.dropna(axis=1, how="all"), title=name)
        figure.savefig(options.out / f"clustering-{name}.png")
        comparison.append(table)
        defaults.append(default_quality(name, x, reference, seeds))
        optimum += [optimum_rate(name, x, method, n_trials) for method in COMPARED_CORESETS]
    yield "The paper's comparison: cost over that of KMeans(2, n_init=10)", pd.concat(comparison)
    yield "CoresetKMeans with defaults: excess over that cost", pd.DataFrame(defaults)
    yield "Optimum of a 16-point coreset, with 1,024 shots a round", pd.DataFrame(optimum)
    yield "Optimum of random coresets with an exact inner solver", exact_dinkelbach(2 * n_trials)


def against_kmeans(quick: bool = False) -> pd.DataFrame:
    """Each seed's cost is divided by that of KMeans with the same seed."""
    sets = {"wine": (load_wine().data, 3), "digits": (load_digits().data, 10)}
    for name, n_clusters in {} if quick else TRUE_CLUSTERS.items():
        if path := shared_table(f"{name}.data.gz"):
            sets[name] = np.loadtxt(path), n_clusters
    estimators = {"KMeans": partial(KMeans, n_init=10), "qjax": CoresetKMeans}
    if installed("bkmeans"):
        from bkmeans import BKMeans

        estimators["bkmeans"] = BKMeans
    CoresetKMeans().fit(sets["wine"][0])  # compiles
    trials = []
    for (name, (x, k)), seed in itertools.product(sets.items(), range(100, 101 if quick else 105)):
        trial, models = {"data": name, "k": k}, {}
        for label, estimator in estimators.items():
            models[label] = estimator(n_clusters=k, random_state=seed)
            trial[f"{label} s"] = time_once(partial(models[label].fit, x))[1]
        reference = cost(x, models.pop("KMeans").cluster_centers_)
        trial["cuts alone"] = models["qjax"].unrefined_inertia_ / reference
        trials.append(
            trial | {n: cost(x, m.cluster_centers_) / reference for n, m in models.items()}
        )
    by_set = pd.DataFrame(trials).groupby("data", sort=False)
    table = by_set.median().assign(**{"qjax, worst": by_set["qjax"].max()})
    ratios = [column for column in table if column != "k" and not column.endswith(" s")]
    table.loc["geometric mean"] = np.exp(np.log(table[ratios]).mean())
    return table.reset_index()


def many_rows(n_rows: int = 1_000_000) -> pd.DataFrame:
    """On 16 blobs that lie apart, where KMeans needs the fewest steps."""
    rows = []
    for n_columns in (2, 16):
        box = (-100, 100) if n_columns == 2 else (-10, 10)
        x = make_blobs(n_rows, n_columns, centers=16, center_box=box, random_state=1)[0]
        models = CoresetKMeans(16, random_state=0), KMeans(16, n_init=10, random_state=0)
        ours, theirs = measure_in_turns([partial(model.fit, x) for model in models], turns=3)
        rows.append(
            {
                "rows": n_rows,
                "columns": n_columns,
                "qjax s": ours.seconds,
                "compile s": ours.compile_seconds,
                "KMeans s": theirs.seconds,
                **ours.lead_over(theirs),
                "cost over KMeans": models[0].inertia_ / models[1].inertia_,
            }
        )
    return pd.DataFrame(rows)


def data_sets(options: Options) -> dict[str, np.ndarray]:
    found = {}
    for name, file in [("Yeast", "yeast.data"), ("HTRU2", "HTRU_2.csv")]:
        if path := shared_table(file):
            found[name] = numeric_rows(path)[:, :8]
    shape = {"n_rows": 4000, "n_features": 64} if options.quick else {}
    found["Synthetic"] = rare_clusters(jax.random.key(0), **shape).astype(np.float64)
    return found | {path.name: numeric_rows(path) for path in options.tables}


def numeric_rows(path: Path) -> np.ndarray:
    numbers = read_table(path).select_dtypes("number").dropna(axis=1, how="all").dropna()
    if numbers.empty:
        raise SystemExit(f"{path} has no complete rows of numbers to cluster.")
    return numbers.to_numpy(np.float64)


def cost(x: np.ndarray, centers: np.ndarray) -> float:
    return clustering.assign(x, centers)[1]


def paper_comparison(name: str, x: np.ndarray, reference: float, seeds: range) -> pd.DataFrame:
    """Each method cuts the coresets of all seeds; Taylor orders are centred on all rows."""
    rows, origin = [], x.mean(axis=0)

    def add(method: str, size: int, all_centers: Iterable, published: float | None = None) -> None:
        ratios = np.array([cost(x, centers) for centers in all_centers]) / reference
        summary = {"best": ratios.min(), "mean": ratios.mean(), "worst": ratios.max()}
        rows.append({"data": name, "method": method, "m": size, **summary, "published": published})

    def two_means(coreset: Coreset) -> np.ndarray:
        kmeans = KMeans(2, n_init=10, random_state=0)
        return kmeans.fit(coreset.points, sample_weight=coreset.weights).cluster_centers_

    def coresets(size: int, method: str) -> list[Coreset]:
        return [
            clustering.build_coreset(x, size, key=jax.random.key(s), method=method) for s in seeds
        ]

    def by_qaoa(drawn: list[Coreset]) -> list[np.ndarray]:
        keys = jax.random.split(jax.random.key(0), len(drawn))
        return [
            clustering.split_coreset(c, sampler=qaoa.simulated_sampler(k)).centers
            for c, k in zip(drawn, keys, strict=True)
        ]

    sizes = [5, 10, 20, 40]
    for size in sizes:
        add("uniform sample, 2-means", size, map(two_means, coresets(size, "uniform")))
    drawn = {size: coresets(size, "sensitivity") for size in [*sizes, 16]}
    for size in sizes:
        published = PUBLISHED.get(name, {}).get(size)
        add("coreset, 2-means", size, map(two_means, drawn[size]), published)
    for size in [5, 10, 20]:
        for label, order in ORDERS.items():
            search = partial(clustering.best_partition, order=order, origin=origin)
            add(f"coreset, {label}", size, [c.centers(search(c)) for c in drawn[size]])
    for size in [10, 16]:
        add("coreset, QAOA", size, by_qaoa(drawn[size]))
    for size in [10, 16]:
        add("micro-clusters, QAOA", size, by_qaoa(coresets(size, "microclusters")))
    return pd.DataFrame(rows).astype({"published": float})


def default_quality(name: str, x: np.ndarray, reference: float, seeds: range) -> dict:
    models = [CoresetKMeans(random_state=seed).fit(x) for seed in seeds]
    row = {"data": name, "KMeans cost": reference}
    for label, attribute in [("cut alone", "unrefined_inertia_"), ("refined", "inertia_")]:
        excess = [100 * (getattr(model, attribute) / reference - 1) for model in models]
        row |= {f"{label}, median %": np.median(excess), f"{label}, worst %": max(excess)}
    return row


def reaches_optimum(coreset: Coreset, bits: np.ndarray) -> bool:
    best = clustering.diagonal(coreset).max()
    return bool(clustering.energies(coreset, bits).max() >= best * (1 - 1e-9))


def optimum_rate(name: str, x: np.ndarray, method: str, n_trials: int) -> dict:
    """Uniform shots get as many tries as QAOA took over all its rounds."""
    trials = []
    for seed in range(n_trials):
        coreset_key, shot_key = jax.random.split(jax.random.key(seed))
        coreset = clustering.build_coreset(x, 16, key=coreset_key, method=method)
        split = clustering.split_coreset(coreset, sampler=qaoa.simulated_sampler(shot_key))
        n_shots = sum(len(round_.shots) for round_ in split.rounds)
        uniform = np.random.default_rng(seed).integers(2, size=(n_shots, len(coreset)))
        found = [reaches_optimum(coreset, bits) for bits in (split.bits, uniform)]
        trials.append([*found, len(split.rounds), split.probability])
    by_qaoa, by_chance, rounds, probabilities = np.transpose(trials)
    return {
        "data": name,
        "coreset": method,
        "trials": n_trials,
        "QAOA": int(by_qaoa.sum()),
        "uniform shots": int(by_chance.sum()),
        "mean rounds": rounds.mean(),
        "median probability": np.median(probabilities),
        "uniform probability": split.uniform_probability,
    }


def exact_dinkelbach(n_trials: int) -> pd.DataFrame:
    random, trials = np.random.default_rng(0), []
    for size in random.integers(5, 15, n_trials):
        coreset = Coreset(random.normal(size=(size, 4)), random.lognormal(0, 1.5, size))
        bits, thresholds = clustering.dinkelbach(coreset, qaoa.brute_force)
        order_zero = qaoa.brute_force(clustering.hamiltonian(coreset, 0))
        found = [reaches_optimum(coreset, b) for b in (bits, order_zero)]
        trials.append([*found, len(thresholds)])
    by_dinkelbach, by_order_zero, rounds = np.transpose(trials)
    counts = {"trials": n_trials, "Dinkelbach": by_dinkelbach.sum(), "order 0": by_order_zero.sum()}
    return pd.DataFrame([counts | {"mean rounds": rounds.mean(), "most rounds": rounds.max()}])
