"""Every classical test of a table, and the cut-off on the p-values."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from qjax._learning import Units

from ._search import Effect, Interaction, Search, Waves, contrasts

# `alpha` is shared among the kinds of test in these proportions.
_MEAN_SHARES = {
    "trend": 0.3,
    "bend": 0.06,
    "ripple": 0.02,
    "changes": 0.05,
    "retest": 0.15,
    "pairs": 0.15,
    "triples": 0.08,
    "quadruples": 0.05,
    "second look": 0.07,
}
_SPREAD_SHARES = {"trend": 0.03, "bend": 0.01, "pairs": 0.01}
_KERNEL_SHARE = 0.02
# With more columns than rows, little but a trend can be found, and one more test is made.
# It gets the most, since halving a column's level costs little power so far out in the tail.
_WIDE_TREND_SHARE, _DIFFUSE_SHARE = 1.3, 3.0

_FALSE_DISCOVERIES = 0.1
_PERMUTATIONS = 4000
_PENALTY = 0.3  # against a kernel whose diagonal has mean 1


class Findings(NamedTuple):
    """What the classical tests found."""

    log_p: np.ndarray  # (d,); above 0 it means p = 1, but still ranks the weak columns
    interactions: list[Interaction]
    effects: list[Effect]
    waves: Waves
    targets: np.ndarray  # (N, k), from `contrasts`
    residuals: np.ndarray  # of `targets`, after every significant effect
    explained: np.ndarray  # what a subset must predict: the target, and its spread if that varies
    kernel_share: float  # the part of `alpha` that is left for the trained kernel
    diffuse_share: float  # and for `cutoff`


def examine(scores: np.ndarray, targets: np.ndarray, units: Units, alpha: float) -> Findings:
    """Test the mean of `targets` (N, c), and a number's spread too, against `scores` (N, d)."""
    waves, wide = Waves.of(scores), scores.shape[1] > len(scores)
    mean_shares = _MEAN_SHARES | ({"trend": _WIDE_TREND_SHARE} if wide else {})
    diffuse_share = _DIFFUSE_SHARE * wide
    total = sum([*mean_shares.values(), *_SPREAD_SHARES.values(), _KERNEL_SHARE, diffuse_share])

    def search(values: np.ndarray, shares: dict[str, float]) -> Search:
        levels = {kind: alpha * share / total for kind, share in shares.items()}
        return Search(scores, waves, contrasts(values), units, levels).run()

    mean = search(targets, mean_shares)
    log_p, interactions, effects = mean.combined(), mean.interactions, mean.effects
    # One-hot columns weigh a class by its size, as accuracy does.
    explained = mean.targets if targets.shape[1] == 1 else targets - targets.mean(axis=0)
    if targets.shape[1] == 1 and len(np.unique(targets)) > 2:
        spread = search(abs(mean.residuals), _SPREAD_SHARES)
        if np.any(spread.significant() & (spread.combined() < log_p)):
            explained = np.hstack([explained, spread.targets])
        log_p, effects = np.minimum(log_p, spread.combined()), effects + spread.effects
        known = {interaction.columns for interaction in interactions}
        interactions += [new for new in spread.interactions if new.columns not in known]
        interactions.sort(key=lambda interaction: -interaction.z)
    return Findings(
        log_p + np.log(alpha),
        interactions,
        effects,
        waves,
        mean.targets,
        mean.residuals,
        explained / np.linalg.norm(explained) * len(explained) ** 0.5,
        _KERNEL_SHARE / total,
        diffuse_share / total,
    )


def cutoff(
    p_values: np.ndarray,
    findings: Findings,
    units: Units,
    alpha: float,
    random: np.random.Generator,
) -> float:
    """Bonferroni's cut-off, or Benjamini and Hochberg's where a wide table's signal is diffuse.

    Among thousands of columns and dozens of rows, even a strong column rarely passes the first.
    """
    n_columns, strict = len(p_values), alpha / len(p_values)
    if not findings.diffuse_share or units.kind != "rows":
        return strict
    steps = _FALSE_DISCOVERIES * np.arange(1, n_columns + 1) / n_columns
    lenient = max(steps[np.sort(p_values) <= steps].max(initial=0), p_values.min())
    # A few clear columns are better left without the doubtful ones that the rule would add.
    if lenient == 1 or np.sum(p_values <= lenient) <= 2 * np.sum(p_values <= strict):
        return strict
    shown = _diffuse_p_value(findings, random) <= findings.diffuse_share * alpha
    return float(lenient) if shown else strict


def _diffuse_p_value(findings: Findings, random: np.random.Generator) -> float:
    """Whether ridge regression on all the sines fits the target better than its permutations."""
    sines, targets = findings.waves.values[findings.waves.is_sine], findings.targets
    n_rows = len(targets)
    inverse = linalg.inv(sines.T @ sines / len(sines) + _PENALTY * np.eye(n_rows, dtype=np.float32))
    orders = np.tile(np.arange(n_rows), (1 + _PERMUTATIONS, 1))
    orders[1:] = random.permuted(orders[1:], axis=1)
    permuted = (target[orders] for target in targets.T)
    losses = np.sum([np.sum(values @ inverse * values, axis=1) for values in permuted], axis=0)
    return float(np.mean(losses <= losses[0]))
