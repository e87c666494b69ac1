"""Does this task need quantumness? A held-out comparison, and the evidence around it."""

from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from qjax._checks import as_real
from qjax._learning import (
    Fold,
    Scaler,
    Units,
    best_svm,
    class_codes,
    columns_as_given,
    find_units,
    holds_classes,
    make_folds,
    mean_and_error,
    skewed_columns,
    strata_of,
    svm_predictions,
    targets_of,
    without_wild_targets,
)
from qjax._numerics import host_generator
from qjax.circuits import Circuit, brickwork
from qjax.kernels import Kernel, ProjectedKernel, features, gram
from qjax.simulator import States
from qjax.simulator._internal import check_table

from ._brief import check_whole_table, train_briefly
from ._geometry import geometric_difference
from ._importance import with_circuit
from ._prune import terms_to_keep
from .training import Fit

_FOLDS, _INNER_FOLDS = 5, 3
_MOST_ROWS = 1000
_GAMMAS = (0.1, 0.5, 2.5)
_STRENGTHS = (0.3, 3.0, 30.0)
_RIDGE = 0.01  # of the mean of a Gram matrix's diagonal
_ERRORS_IN_A_LEAD = 3  # at 2, four rows that happen to differ would count
_MODELS = ("trained kernel", "tuned classical kernels", "without entangling gates")


@dataclass(frozen=True, eq=False)
class Quantumness:
    """What `quantumness` found. Print it for the report.

    Attributes:
        metric: "accuracy" or "R²".
        scores: each model's mean and standard error, on held-out rows.
        leads: the same for the trained kernel's lead over each other model.
        geometric_difference: to the nearest classical kernel, in one fold; at least 1.
        n_training_rows: the rows of that fold.
        concentration: the spread of kernel values between different rows, over their diagonal.
        widest_cone: in qubits, among the terms with 95% of the alignment.
        n_qubits: the circuit's width.
    """

    metric: str
    scores: dict[str, tuple[float, float]]
    leads: dict[str, tuple[float, float]]
    geometric_difference: float
    n_training_rows: int
    concentration: float
    widest_cone: int
    n_qubits: int

    @property
    def verdict(self) -> str:
        """The answer, in one sentence."""
        over_classical, over_unentangled = (
            mean > _ERRORS_IN_A_LEAD * error for mean, error in self.leads.values()
        )
        if not over_classical:
            return "No: on held-out rows the quantum kernel does not beat tuned classical kernels."
        if not over_unentangled:
            return "No: the kernel beats the classical ones, but needs no entangling gates for it."
        return (
            "Entangling gates help here, against these classical kernels too, but cones of "
            f"{self.widest_cone} qubits simulate classically, so this is no quantum advantage."
        )

    def __str__(self) -> str:
        lines = [f"Held-out {self.metric}, ± one standard error:"]
        for name, (mean, error) in self.scores.items():
            lead = (
                "  (lead over it: {:+.3f} ± {:.3f})".format(*self.leads[name])
                if name in self.leads
                else ""
            )
            lines.append(f"  {name:<26}{mean:.3f} ± {error:.3f}{lead}")
        lines += [
            f"Geometric difference: {self.geometric_difference:.1f}, where an advantage needs it "
            f"near √rows = {self.n_training_rows**0.5:.1f}",
            f"Spread of kernel values: {self.concentration:.2g} (near 0 is concentrated)",
            f"Widest cone with weight: {self.widest_cone} of {self.n_qubits} qubits",
        ]
        return "\n".join([*lines, self.verdict])


def quantumness(
    x: ArrayLike | States,
    y: ArrayLike,
    *,
    key: Array,
    kernel: Kernel | None = None,
    groups: ArrayLike | None = None,
    target_kind: str = "auto",
    steps: int = 100,
) -> Quantumness:
    """Compare a trained kernel with classical ones, and with itself less its entangling gates.

    Every kernel gets the same five folds of at most 1,000 rows, and the same search for an SVM
    on the training rows. Columns are standardised, and skewed ones get normal scores.

    Args:
        x: (rows, columns) numbers, or `States`, of which the classical kernels read each qubit's
            Bloch vector.
        y: (rows,) classes or numbers.
        key: draws the folds and the starting angles.
        kernel: by default the PQK of a brickwork of depth 2. Its circuit gets a column unscaled,
            unless it reads it only as `scale(i) * column(j)`.
        groups: (rows,) labels of rows that belong together. They are held out together, and count
            as one in the standard errors. Without them, so do copies and stretches of a series.
        target_kind: whether `y` holds "classes" or "numbers"; "auto" guesses.
        steps: optimiser steps in each fold.

    Returns:
        The scores, the leads and the other evidence, with a `verdict`.
    """
    classes = holds_classes(y, target_kind)
    x, y = x if isinstance(x, States) else np.asarray(check_table(x, None), float), np.asarray(y)
    if y.shape != (len(x),) or len(y) < 4 * _FOLDS:
        raise ValueError(
            f"`y` needs one entry a row, and {4 * _FOLDS} rows or more; got {y.shape}."
        )
    kernel = with_circuit(kernel or _default_kernel(x))
    if isinstance(x, States):
        kernel.prepare(x[:1])
    else:
        check_whole_table(kernel, x, key, "x")
    y = class_codes(y)[0] if classes else without_wild_targets(as_real("y", y))
    table, random = _classical_view(x), host_generator(key)
    units = find_units(table, y, classes, groups)
    if units.count < _FOLDS:
        raise ValueError(f"`groups` must have {_FOLDS} groups or more, got {units.count}.")
    folds = make_folds(strata_of(y, classes), units, _FOLDS, random, _MOST_ROWS)
    kept = np.sort(np.concatenate(folds[0]))
    folds = [(kept.searchsorted(rows), kept.searchsorted(held_out)) for rows, held_out in folds]
    x, table, y, units = x[kept], table[kept], y[kept], units.take(kept)
    y = y if classes else (y - y.mean()) / (y.std() or 1)
    targets = targets_of(y, classes)

    results, fits, spreads = np.zeros((len(_MODELS), len(y))), [], []
    n_train = min(len(rows) for rows, _ in folds)  # folds of one size share one compiled program
    for number, (rows, held_out) in enumerate(folds):
        rows, fold_key = rows[:n_train], jax.random.fold_in(key, number)
        data, columns = (x, table) if isinstance(x, States) else _scaled(table, rows, kernel)
        fit, separable = (
            train_briefly(one, data[rows], targets[rows], fold_key, steps=steps)
            for one in (kernel, kernel.without_entanglers())
        )
        quantum, classical = _gram_of(fit, data), _classical_grams(columns, rows)
        families = (_forms(quantum, rows), classical, _forms(_gram_of(separable, data), rows))
        inner = _inner_folds(rows, y, classes, units, random)
        for result, grams in zip(results, families, strict=True):
            result[held_out] = _held_out_scores(grams, y, (rows, held_out), inner, classes)
        spreads.append(quantum[np.triu_indices(len(y), 1)].std() / quantum.diagonal().mean())
        fits.append(fit)

    scored = np.concatenate([held_out for _, held_out in folds])
    summary = partial(mean_and_error, units=units.take(scored))
    results = results[:, scored]
    own = np.ix_(rows, rows)
    widths = [kernel.cones[t].width for fit in fits for t in terms_to_keep(fit, None, 0.95)]
    return Quantumness(
        metric="accuracy" if classes else "R²",
        scores=dict(zip(_MODELS, map(summary, results), strict=True)),
        leads=dict(zip(_MODELS[1:], map(summary, results[0] - results[1:]), strict=True)),
        geometric_difference=min(_distance(c[own], quantum[own]) for c in classical),
        n_training_rows=n_train,
        concentration=float(np.mean(spreads)),
        widest_cone=max(widths),
        n_qubits=kernel.circuit.n_qubits,
    )


def _default_kernel(x: np.ndarray | States) -> Kernel:
    if isinstance(x, States):
        return ProjectedKernel(brickwork(x.n_qubits, 2, n_features=0))
    return ProjectedKernel(brickwork(x.shape[1], 2))


def _classical_view(x: np.ndarray | States) -> np.ndarray:
    if isinstance(x, States):
        return np.asarray(features(ProjectedKernel(Circuit(x.n_qubits)), {}, x), float)
    return x


def _scaled(x: np.ndarray, rows: np.ndarray, kernel: Kernel) -> tuple[np.ndarray, np.ndarray]:
    """The table for the circuit, and for the classical kernels, scaled by the training rows."""
    skewed, as_given = skewed_columns(x[rows]), columns_as_given(kernel, x.shape[1])
    return Scaler.learn(x[rows], skewed, as_given)(x), Scaler.learn(x[rows], skewed)(x)


def _gram_of(fit: Fit, x: np.ndarray | States) -> np.ndarray:
    return np.asarray(gram(fit.kernel, fit.params, x, weights=fit.weights), float)


def _forms(linear: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """A kernel centred and scaled to variance 1 on the training rows, and its Gaussian forms."""
    means = linear[:, rows].mean(axis=1)
    centred = linear - means - means[:, None] + means[rows].mean()
    centred /= max(centred.diagonal()[rows].mean(), 1e-6)
    distances = np.maximum(np.add.outer(centred.diagonal(), centred.diagonal()) - 2 * centred, 0)
    return [centred, *(np.exp(-gamma * distances) for gamma in _GAMMAS)]


def _classical_grams(x: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Linear, Gaussian, and polynomial of degrees 2 and 3."""
    x = np.asarray(x, float)
    linear, *gaussians = _forms(x @ x.T, rows)
    squares = (1 + linear) ** 2
    return [linear, *gaussians, squares, squares * (1 + linear)]


def _distance(classical: np.ndarray, quantum: np.ndarray) -> float:
    """√‖√Q (C + λ)⁻¹ √Q‖, which is at least 1.

    The regularised form of Huang et al. ignores what C cannot fit at all, so by that measure a
    kernel of low rank, such as the linear one, would be near to every other.
    """
    ridge = _RIDGE * (classical.diagonal().mean() or 1) * np.eye(len(classical))
    return geometric_difference(classical + ridge, quantum, regularization=0)


def _inner_folds(
    rows: np.ndarray, y: np.ndarray, classes: bool, units: Units, random: np.random.Generator
) -> list[Fold]:
    folds = make_folds(strata_of(y[rows], classes), units.take(rows), _INNER_FOLDS, random)
    return [(rows[kept], rows[left]) for kept, left in folds]


def _held_out_scores(
    grams: list[np.ndarray], y: np.ndarray, fold: Fold, inner: list[Fold], classes: bool
) -> np.ndarray:
    """Each held-out row's part of the accuracy or of R², for the best kernel and C.

    Numbers in `y` have variance 1.
    """
    best, strength = best_svm(grams, y, inner, _STRENGTHS, classes)
    (predictions,) = svm_predictions(grams[best], y, fold, [strength], classes)
    return predictions == y[fold[1]] if classes else 1 - (predictions - y[fold[1]]) ** 2
