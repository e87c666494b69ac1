"""Kernel machines on a Gram matrix, or on Nyström features when the rows are many."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize
from sklearn.svm import SVC

from qjax._learning import fit_svms

from ._members import log_probabilities

Solution = tuple[np.ndarray, np.ndarray]  # coefficients (rows or features, outputs), intercepts


@dataclass(frozen=True, eq=False)
class SupportVectorMachine:
    """One soft-margin machine for each pair of classes. `y` holds class codes."""

    class_weights: np.ndarray
    strengths = (1.0, 10.0, 100.0)  # C

    def fit_gram(
        self, gram: np.ndarray, y: np.ndarray, strengths: Sequence[float]
    ) -> list[Solution]:
        """A solution for each of the rising `strengths`."""
        machines = fit_svms(gram, y, strengths, True, self.class_weights)
        return [self._solution(svc, y) for svc in machines]

    def _solution(self, svc: SVC, y: np.ndarray) -> Solution:
        pairs = np.transpose(np.triu_indices(len(self.class_weights), 1))
        sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns the two-class case around
        coefficients = np.zeros((len(y), len(pairs)))
        for output, (first, second) in enumerate(pairs):
            for own, row in ((first, second - 1), (second, first)):
                members = y[svc.support_] == own
                coefficients[svc.support_[members], output] = sign * svc.dual_coef_[row, members]
        return coefficients, sign * svc.intercept_

    def fit_features(self, features: np.ndarray, y: np.ndarray, strength: float) -> Solution:
        """The squared hinge on every pair, by L-BFGS with ridge's curvature divided out."""
        n_classes, row_weights = len(self.class_weights), self.class_weights[y][:, None]
        mean, curvature = _centre_in_place(features, 1 / strength)
        whiten = linalg.inv(linalg.cholesky(curvature))
        wrong = np.arange(n_classes) != y[:, None]

        def unpack(point: np.ndarray) -> Solution:
            table = point.reshape(-1, n_classes)
            return whiten @ table[1:], table[0] / np.sqrt(len(y))

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            slopes, offsets = unpack(point)
            scores = features @ slopes.astype(features.dtype) + offsets
            gaps = np.maximum(1 + scores - scores[~wrong][:, None], 0) * wrong
            pulls = row_weights * gaps
            value = np.sum(pulls * gaps) / 2 + np.sum(slopes**2) / strength
            pulls[~wrong] = -pulls.sum(axis=1)
            d_slopes = features.T @ pulls.astype(features.dtype) + 2 * slopes / strength
            return value, np.append(pulls.sum(axis=0) / np.sqrt(len(y)), whiten.T @ d_slopes)

        start = np.zeros((len(whiten) + 1) * n_classes)
        options = {"maxiter": 200, "ftol": 1e-6}
        slopes, offsets = unpack(
            optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        )
        first, second = np.triu_indices(n_classes, 1)
        slopes, offsets = slopes[:, first] - slopes[:, second], offsets[first] - offsets[second]
        return slopes, offsets - mean @ slopes

    def judge(self, outputs: np.ndarray, y: np.ndarray) -> tuple[float, float]:
        """The held-out logistic loss, and the factor that best turns margins into log-odds."""
        n_classes = len(self.class_weights)
        # As in Platt's scaling, labels are slightly in doubt, so the factor stays finite.
        truth = (np.eye(n_classes)[y] * len(y) + 1 / n_classes) / (len(y) + 1)

        def loss(log_factor: float) -> float:
            logs = log_probabilities(np.exp(log_factor) * outputs, n_classes)
            return -np.average(np.sum(truth * logs, axis=1), weights=self.class_weights[y])

        best = optimize.minimize_scalar(loss, bounds=(-5, 4), options={"xatol": 0.02})
        return best.fun, np.exp(best.x)


class RidgeMachine:
    """Kernel ridge regression with a free intercept."""

    strengths = (0.3, 3.0, 30.0, 300.0, 3e4)  # one over the penalty

    def fit_gram(
        self, gram: np.ndarray, y: np.ndarray, strengths: Sequence[float]
    ) -> list[Solution]:
        """A solution for each of the `strengths`, with an output for each column of `y`."""
        return [self._solution(gram, y, strength) for strength in strengths]

    def _solution(self, gram: np.ndarray, y: np.ndarray, strength: float) -> Solution:
        penalised = gram.copy().T  # LAPACK's own order, so it is not copied again
        penalised[np.diag_indices(len(y))] += 1 / strength
        factor = linalg.cho_factor(penalised, lower=True, overwrite_a=True, check_finite=False)
        sides = np.column_stack([y, np.ones(len(y))])
        of_y, of_ones = np.hsplit(linalg.cho_solve(factor, sides, check_finite=False), [-1])
        intercepts = of_y.sum(axis=0) / of_ones.sum()
        return of_y - intercepts * of_ones, intercepts

    def fit_features(self, features: np.ndarray, y: np.ndarray, strength: float) -> Solution:
        mean, curvature = _centre_in_place(features, 1 / strength)
        pulls = features.T @ (y - y.mean()).astype(features.dtype)[:, None]
        slopes = linalg.cho_solve(linalg.cho_factor(curvature), pulls)
        return slopes, y.mean() - mean @ slopes

    def judge(self, outputs: np.ndarray, y: np.ndarray) -> tuple[float, float]:
        return float(np.mean((outputs[:, 0] - y) ** 2)), 1.0


Machine = SupportVectorMachine | RidgeMachine


def held_out_outputs(
    machine: Machine, similarities: np.ndarray, y: np.ndarray, strengths: Sequence[float]
) -> list[np.ndarray]:
    """For each strength. `similarities` has the training rows, then the held-out rows."""
    gram, across = np.split(similarities, [len(y)])
    return [
        # SciPy's product, because NumPy's threads would slow its next factorisation.
        linalg.blas.dgemm(1, across.T, coefficients, trans_a=True) + intercepts
        for coefficients, intercepts in machine.fit_gram(gram, y, strengths)
    ]


def _centre_in_place(features: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean that was removed, and FᵀF + penalty, summed in float64 a slice at a time."""
    mean = features.mean(axis=0, dtype=float)
    features -= mean.astype(features.dtype)
    curvature = penalty * np.eye(len(mean))
    for part in np.array_split(features, len(features) // 4096 + 1):
        part = part.astype(float)
        curvature += part.T @ part
    return mean, curvature
