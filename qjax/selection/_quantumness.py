"""Does this task need quantumness? A held-out comparison, and the evidence around it."""

import warnings
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax import Array
from sklearn.model_selection import KFold, StratifiedKFold

from qjax._numerics import host_generator
from qjax.circuits import Circuit, brickwork
from qjax.kernels import Kernel, ProjectedKernel, features, gram
from qjax.simulator import States, check_table

from ._geometry import geometric_difference
from ._importance import with_circuit
from ._labels import class_codes, holds_classes, targets_of
from ._prune import terms_to_keep
from ._scaling import Standardizer
from ._select import train_briefly
from ._svm import Fold, svm_predictions, svm_scores
from .training import Fit

_FOLDS, _INNER_FOLDS = 5, 3
_MOST_ROWS = 1000
_GAMMAS = (0.1, 0.5, 2.5)
_STRENGTHS = (0.3, 3.0, 30.0)
_ERRORS_IN_A_LEAD = 3  # at 2, four rows that happen to differ would count
_MODELS = ("trained kernel", "tuned classical kernels", "without entangling gates")


@dataclass(frozen=True, eq=False)
class Quantumness:
    """Print it for the report. Scores and leads are (mean, standard error) over held-out rows."""

    metric: str
    scores: dict[str, tuple[float, float]]
    leads: dict[str, tuple[float, float]]  # of the trained kernel over each other model
    geometric_difference: float  # to the nearest classical kernel, in one fold; at most about √rows
    n_training_rows: int
    concentration: float  # the spread of kernel values between different rows, over their diagonal
    widest_cone: int  # among the terms with 95% of the alignment
    n_qubits: int

    @property
    def verdict(self) -> str:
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
    x: Any,
    y: Any,
    *,
    key: Array,
    kernel: Kernel | None = None,
    target_kind: str = "auto",
    steps: int = 100,
) -> Quantumness:
    """Compare a trained kernel with classical ones, and with itself less its entangling gates.

    Every kernel gets the same five folds of at most 1,000 rows, and the same search for an SVM
    on the training rows. Columns are standardised. For `States`, the classical kernels read each
    qubit's Bloch vector. The default kernel is the PQK of a brickwork of depth 2.
    """
    x, y = x if isinstance(x, States) else np.asarray(check_table(x, None), float), np.asarray(y)
    if y.shape != (len(x),) or len(y) < 4 * _FOLDS:
        raise ValueError(
            f"`y` needs one entry a row, and {4 * _FOLDS} rows or more; got {y.shape}."
        )
    kernel = with_circuit(kernel or _default_kernel(x))
    kernel.prepare(x[:1])
    kept = host_generator(key).permutation(len(y))[:_MOST_ROWS]
    x, classes = x[kept], holds_classes(y, target_kind)
    y = class_codes(y[kept])[0] if classes else (y[kept] - y.mean()) / (y.std() or 1)
    targets = targets_of(y, classes)

    results, fits, spreads = np.zeros((len(_MODELS), len(y))), [], []
    folds = _folds(y, _FOLDS, classes)
    n_train = min(len(rows) for rows, _ in folds)
    for (rows, held_out), fold_key in zip(folds, jax.random.split(key, _FOLDS), strict=True):
        rows = rows[:n_train]
        data = x if isinstance(x, States) else Standardizer.learn(x[rows])(x)
        fit, separable = (
            train_briefly(one, data[rows], targets[rows], fold_key, steps=steps)
            for one in (kernel, kernel.without_entanglers())
        )
        quantum, classical = _gram_of(fit, data), _classical_grams(data, rows)
        families = (_forms(quantum, rows), classical, _forms(_gram_of(separable, data), rows))
        for result, grams in zip(results, families, strict=True):
            result[held_out] = _held_out_scores(grams, y, (rows, held_out), classes)
        spreads.append(quantum[np.triu_indices(len(y), 1)].std() / quantum.diagonal().mean())
        fits.append(fit)

    own = np.ix_(rows, rows)
    widths = [kernel.cones[t].width for fit in fits for t in terms_to_keep(fit, None, 0.95)]
    return Quantumness(
        metric="accuracy" if classes else "R²",
        scores=dict(zip(_MODELS, map(_mean_and_error, results), strict=True)),
        leads=dict(zip(_MODELS[1:], map(_mean_and_error, results[0] - results[1:]), strict=True)),
        geometric_difference=min(geometric_difference(c[own], quantum[own]) for c in classical),
        n_training_rows=n_train,
        concentration=float(np.mean(spreads)),
        widest_cone=max(widths),
        n_qubits=kernel.circuit.n_qubits,
    )


def _default_kernel(x: Any) -> Kernel:
    if isinstance(x, States):
        return ProjectedKernel(brickwork(x.n_qubits, 2, n_features=0))
    return ProjectedKernel(brickwork(x.shape[1], 2))


def _gram_of(fit: Fit, x: Any) -> np.ndarray:
    return np.asarray(gram(fit.kernel, fit.params, x, weights=fit.weights), float)


def _forms(linear: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """A kernel centred and scaled to variance 1 on the training rows, and its Gaussian forms."""
    means = linear[:, rows].mean(axis=1)
    centred = linear - means - means[:, None] + means[rows].mean()
    centred /= max(centred.diagonal()[rows].mean(), 1e-6)
    distances = np.maximum(np.add.outer(centred.diagonal(), centred.diagonal()) - 2 * centred, 0)
    return [centred, *(np.exp(-gamma * distances) for gamma in _GAMMAS)]


def _classical_grams(x: Any, rows: np.ndarray) -> list[np.ndarray]:
    """Linear, Gaussian, and polynomial of degrees 2 and 3."""
    if isinstance(x, States):
        x = features(ProjectedKernel(Circuit(x.n_qubits)), {}, x)
    x = np.asarray(x, float)
    linear, *gaussians = _forms(x @ x.T, rows)
    squares = (1 + linear) ** 2
    return [linear, *gaussians, squares, squares * (1 + linear)]


def _held_out_scores(
    grams: list[np.ndarray], y: np.ndarray, fold: Fold, classes: bool
) -> np.ndarray:
    """Each held-out row's part of the accuracy or of R², for the best kernel and C."""
    rows, held_out = fold
    inner = [(rows[kept], rows[left]) for kept, left in _folds(y[rows], _INNER_FOLDS, classes)]
    scores = np.array([svm_scores(matrix, y, inner, _STRENGTHS, classes) for matrix in grams])
    kernel, strength = np.unravel_index(scores.argmax(), scores.shape)
    (predictions,) = svm_predictions(grams[kernel], y, fold, [_STRENGTHS[strength]], classes)
    return predictions == y[held_out] if classes else 1 - (predictions - y[held_out]) ** 2 / y.var()


def _folds(y: np.ndarray, count: int, classes: bool) -> list[Fold]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return list((StratifiedKFold if classes else KFold)(count).split(y, y))


def _mean_and_error(values: np.ndarray) -> tuple[float, float]:
    return float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values)))
