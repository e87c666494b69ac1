"""The default selector beside Boruta, HSIC Lasso and ReliefF: errors, subsets and speed."""

from collections.abc import Iterable
from functools import cache, partial
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import f_regression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qjax
from benchmarks import selection_peers as peers
from benchmarks import selection_tasks as tasks
from benchmarks.harness import Options, Tables, installed, measure, measure_in_turns
from benchmarks.tasks import real_tables
from qjax._learning import find_units, holds_classes, normal_scores, targets_of
from qjax.selection.relevance import examine

FIRST_SEED = 1000  # the defaults were chosen on seeds below 20
PEER_RUNS = 3  # the peers are several times slower
Split = list[np.ndarray]


def seeds(count: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + count)


def columns(mask: np.ndarray) -> set[int]:
    return set(np.flatnonzero(mask).tolist())


def selector(seed: int, **options: object) -> qjax.LightConeSelector:
    return qjax.LightConeSelector(random_state=seed, **options)


def mean_and_error(values: Iterable[float], digits: int = 1) -> str:
    series = pd.Series(list(values))
    return f"{series.mean():.{digits}f} ± {series.sem():.{digits}f}"


def true_and_false(name: str, choices: dict[int, set[int]]) -> str:
    """The mean numbers of true and of false columns, among those chosen for each seed."""
    pairs = [(chosen, tasks.SIGNAL[name](seed).truth) for seed, chosen in choices.items()]
    counts = [(len(chosen & truth), len(chosen - truth)) for chosen, truth in pairs]
    return "{:.1f} / {:.1f}".format(*np.mean(counts, axis=0))


def accuracy(x: np.ndarray, y: np.ndarray, split: Split, chosen: Iterable[int]) -> float:
    """Of an RBF SVC on the chosen columns, in points. With none, it guesses the commonest class."""
    (train, test), x = split, x[:, sorted(chosen)] if chosen else np.zeros((len(x), 1))
    model = make_pipeline(StandardScaler(), SVC()).fit(x[train], y[train])
    return 100 * model.score(x[test], y[test])


def split_of(y: np.ndarray, seed: int, stratified: bool = False) -> Split:
    classes = y if stratified else None
    return train_test_split(np.arange(len(y)), test_size=0.3, random_state=seed, stratify=classes)


def overlap(sets: list[set[int]]) -> float:
    """The mean Jaccard index of every two sets."""
    return float(np.mean([len(a & b) / max(len(a | b), 1) for a, b in combinations(sets, 2)]))


def false_alarms(runs: int = 100, names: Iterable[str] = tasks.NOISE) -> pd.DataFrame:
    """Runs on noise that select anything. Only peers with a test of their own can take part."""
    rows = []
    for name in names:
        alarms = np.zeros(3, int)
        for seed in seeds(runs):
            x, y, _, groups = tasks.NOISE[name](seed)
            alarms[0] += selector(seed).fit(x, y, groups).relevant_.any()
            alarms[1] += f_regression(x, y)[1].min() < 0.01 / x.shape[1]
            alarms[2] += seed in seeds(PEER_RUNS) and bool(peers.boruta(x, y, seed))
        totals = runs, runs, min(runs, PEER_RUNS)
        rows.append([name, *(f"{n} of {total}" for n, total in zip(alarms, totals, strict=True))])
    return pd.DataFrame(rows, columns=["noise", "qjax", "F-test at 0.01 / columns", "Boruta"])


@cache
def fitted(name: str, seed: int, steps: int | None = None) -> qjax.LightConeSelector:
    x, y, _, groups = tasks.SIGNAL[name](seed)
    return selector(seed, steps=steps).fit(x, y, groups)


def present(names: Iterable[str]) -> list[str]:
    return [name for name in names if tasks.SIGNAL[name](FIRST_SEED) is not None]


def known_answers(runs: int = 10, names: Iterable[str] = tasks.SIGNAL) -> pd.DataFrame:
    """Mean true / false columns. HSIC Lasso and ReliefF only rank, and are told the true count."""
    rows = []
    for name in present(names):
        fits = {seed: fitted(name, seed) for seed in seeds(runs)}
        kept = {seed: columns(fit.get_support()) for seed, fit in fits.items()}
        choices = {
            "relevant": {seed: columns(fit.relevant_) for seed, fit in fits.items()},
            "kept": kept,
        }
        for seed in seeds(min(runs, PEER_RUNS)):
            x, y, truth, _ = tasks.SIGNAL[name](seed)
            choices.setdefault("Boruta", {})[seed] = peers.boruta(x, y, seed)
            choices.setdefault("HSIC Lasso", {})[seed] = peers.hsic_lasso(x, y, len(truth))
            choices.setdefault("ReliefF", {})[seed] = peers.relieff(x, y, len(truth))
        exact = sum(chosen == tasks.SIGNAL[name](seed).truth for seed, chosen in kept.items())
        rows.append(
            {"task": name, "true": len(truth), "kept exactly": f"{exact} of {runs}"}
            | {method: true_and_false(name, chosen) for method, chosen in choices.items()}
        )
    return pd.DataFrame(rows)


def real_answers(runs: int = 20) -> pd.DataFrame:
    """The points that an SVC loses on the kept columns, alone and with as many noise columns."""
    rows = []
    for name, (x, y) in real_tables().items():
        for n_noise in (0, x.shape[1]):
            kept, lost, real = [], [], set(range(x.shape[1]))
            for seed in seeds(runs):
                table = np.hstack([x, np.random.default_rng(seed).normal(size=(len(x), n_noise))])
                train, _ = split = split_of(y, seed)
                fit = selector(seed, target_kind="classes").fit(table[train], y[train])
                kept.append(columns(fit.get_support()))
                lost.append(accuracy(x, y, split, real) - accuracy(table, y, split, kept[-1]))
            rows.append(
                {
                    "table": name,
                    "columns": x.shape[1],
                    "noise added": n_noise,
                    "kept": np.mean([len(chosen & real) for chosen in kept]),
                    "noise kept in all": sum(len(chosen - real) for chosen in kept),
                    "points lost": mean_and_error(lost),
                    "overlap": overlap(kept),
                }
            )
    return pd.DataFrame(rows)


def stability(runs: int = 10) -> pd.DataFrame:
    """The overlap of the sets chosen on splits of the breast cancer table."""
    (x, y), sets = load_breast_cancer(return_X_y=True), []
    for seed in seeds(runs):
        train, _ = split_of(y, seed)
        fit = selector(seed).fit(x[train], y[train])
        kept = columns(fit.get_support())
        sets.append(
            {
                "qjax, relevant": columns(fit.relevant_),
                "qjax, kept": kept,
                "Boruta": peers.boruta(x[train], y[train], seed),
                "HSIC Lasso": peers.hsic_lasso(x[train], y[train], len(kept)),
                "ReliefF": peers.relieff(x[train], y[train], len(kept)),
            }
        )
    rows = [
        {"method": name, "columns": chosen.map(len).mean(), "overlap": overlap(list(chosen))}
        for name, chosen in pd.DataFrame(sets).items()
    ]
    return pd.DataFrame(rows)


def madelon(runs: int = 3) -> pd.DataFrame:
    """Chosen on the 2,000 training rows, and scored on the other 600."""
    if (table := tasks.matlab_table("madelon")) is None:
        return pd.DataFrame()
    (x, y), split, rows = table, [np.arange(2000), np.arange(2000, 2600)], []
    for seed in seeds(runs):
        fit = selector(seed).fit(x[:2000], y[:2000])
        choices = {
            "qjax, relevant": columns(fit.relevant_),
            "qjax, kept": columns(fit.get_support()),
            "Boruta": peers.boruta(x[:2000], y[:2000], seed),
        }
        for method, chosen in choices.items():
            counts = len(chosen & tasks.MADELON), len(chosen - tasks.MADELON)
            rows.append([method, *counts, accuracy(x, y, split, chosen)])
    results = pd.DataFrame(rows, columns=["method", "true", "false", "SVC"])
    return results.groupby("method", sort=False).mean().reset_index()


def colon(runs: int = 20) -> pd.DataFrame:
    """An SVC's accuracy on qjax's columns, and on as many from HSIC Lasso."""
    if (table := tasks.matlab_table("colon")) is None:
        return pd.DataFrame()
    (x, y), results = table, {"auto": [], 20: []}
    for seed in seeds(runs):
        train, _ = split = split_of(y, seed, stratified=True)
        fit = selector(seed).fit(x[train], y[train])
        for count, mask in (("auto", fit.get_support()), (20, fit.ranking_ <= 20)):
            rival = peers.hsic_lasso(x[train], y[train], mask.sum()) if mask.any() else set()
            scores = (accuracy(x, y, split, chosen) for chosen in (columns(mask), rival))
            results[count].append((mask.sum(), *scores))
    rows = []
    for count, found in results.items():
        sizes, own, rivals = np.array(found).T
        scores = map(mean_and_error, (own, rivals, own - rivals))
        rows.append([count, sizes.mean(), f"{np.sum(sizes == 0)} of {runs}", *scores])
    return pd.DataFrame(rows, columns=["count", "kept", "empty", "qjax", "HSIC Lasso", "lead"])


def screened(x: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> set[int]:
    """The columns that the selector's classical tests find, with no circuit."""
    classes = holds_classes(y)
    targets, units = targets_of(y, classes).reshape(len(x), -1), find_units(x, y, classes, groups)
    log_p = examine(normal_scores(x), targets, units, 0.01).log_p
    return columns(log_p < np.log(0.01 / x.shape[1]))


def ablation(runs: int = 3, names: Iterable[str] = tasks.SIGNAL) -> pd.DataFrame:
    """True / false columns kept by screening alone, with the untrained kernel, and trained."""
    rows = []
    for name in present(names):
        made = {seed: tasks.SIGNAL[name](seed) for seed in seeds(runs)}
        alone = {seed: screened(task.x, task.y, task.groups) for seed, task in made.items()}
        row = {"task": name, "screening": true_and_false(name, alone)}
        for stage, steps in (("untrained", (0,)), ("trained", ())):
            fits = {seed: fitted(name, seed, *steps) for seed in made}
            row[stage] = true_and_false(
                name, {s: columns(f.get_support()) for s, f in fits.items()}
            )
            row[f"{stage}: added"] = sum(len(columns(fits[s].relevant_) - alone[s]) for s in made)
            row[f"{stage}: alignment"] = np.mean([f.held_out_alignment_ for f in fits.values()])
        rows.append(row)
    return pd.DataFrame(rows)


def speed() -> pd.DataFrame:
    """Seconds beside Boruta. Call it first in a process, for the first call to count compiling."""
    tables = {"1,000 x 20": tasks.linear(tasks.independent, FIRST_SEED)[:2]}
    if (table := tasks.matlab_table("madelon")) is not None:
        tables["Madelon"] = table[0][:2000], table[1][:2000]
    rows = []
    for name, (x, y) in tables.items():
        borutas = [partial(peers.boruta, x, y, 0, n_jobs) for n_jobs in (1, -1)]
        own, *rivals = measure_in_turns([partial(selector(0).fit, x, y), *borutas], 0, turns=3)
        rival = min(rivals, key=lambda timing: timing.seconds)  # on one core, or on all
        row = {"table": name, "first call": own.seconds + own.compile_seconds, "warm": own.seconds}
        rows.append(row | {"Boruta": rival.seconds} | own.lead_over(rival))
    return pd.DataFrame(rows)


def scaling(
    shapes: Iterable[tuple[int, int]] = (
        *((1000, 20), (10_000, 20), (100_000, 20)),
        *((60, 2000), (10_000, 1000), (100_000, 1000)),
    ),
) -> pd.DataFrame:
    """Warm seconds as the table grows."""
    rows = []
    for shape in shapes:
        x, y, *_ = tasks.linear(partial(tasks.independent, shape=shape), FIRST_SEED)
        rows.append([*shape, measure(partial(selector(0).fit, x, y), 0, min_runs=1).seconds])
    return pd.DataFrame(rows, columns=["rows", "columns", "seconds"])


def run(options: Options) -> Tables:
    if not all(map(installed, ("boruta", "lightgbm", "pyHSICLasso", "skrebate"))):
        return
    runs = {"runs": 2} if options.quick else {}
    yield "Seconds beside Boruta", speed()
    yield "Seconds as the table grows", scaling([(1000, 20)]) if options.quick else scaling()
    yield "Runs on noise that selected anything", false_alarms(**runs)
    yield "True / false columns", known_answers(**runs)
    yield "What each stage adds", ablation(**runs)
    yield "Real tables", real_answers(**runs)
    yield "Stability on breast cancer", stability(**runs)
    yield "Madelon", madelon(**runs)
    yield "Colon", colon(**runs)
