"""Figures for importances, weights, training and class separation."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from qjax._checks import as_real, check_count
from qjax.selection import Fit
from qjax.selection._internal import check_fit

from ._canvas import as_written, canvas, new_figure

_MOST_HISTOGRAMS = 64


class _Trained(Protocol):
    @property
    def history(self) -> ArrayLike: ...


def importances(
    scores: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    selected: ArrayLike | None = None,
    threshold: float | None = None,
    top: int = 25,
    ax: Axes | None = None,
) -> Figure:
    """The best scores as bars, with the selected ones coloured.

    Args:
        scores: one for each column, of shape (columns,).
        names: the columns' names; by default x0, x1 and so on.
        selected: a mask of shape (columns,); by default, the scores over `threshold`.
        threshold: where to draw a dashed line.
        top: the most bars to draw.
        ax: the axes to draw on; by default, a new figure's.

    Returns:
        The figure.
    """
    scores = np.asarray(as_real("scores", scores))
    labels = _labels(names, len(scores))
    if selected is None:
        selected = scores > (-np.inf if threshold is None else threshold)
    selected = np.asarray(selected)
    if selected.shape != scores.shape or not np.isin(selected, (0, 1)).all():
        raise ValueError(
            f"`selected` must be a mask of shape {scores.shape}, such as `get_support()`."
        )
    shown = np.argsort(-scores, kind="stable")[: check_count("top", top)]
    figure, ax = canvas(ax, height=max(2, 0.9 + 0.24 * len(shown)))
    colors = np.where(selected[shown], "tab:blue", "0.75")
    ax.barh(range(len(shown)), scores[shown], color=colors)
    labels = [labels[index] for index in shown]
    ax.set_yticks(range(len(shown)), labels, **as_written(labels))
    if threshold is not None:
        ax.axvline(threshold, color="k", linestyle="--", linewidth=1)
    if not np.all(selected):
        legend = [Patch(color="tab:blue", label="selected"), Patch(color="0.75", label="left out")]
        ax.legend(handles=legend, loc="lower right")
    ax.set(xlabel="importance", ylim=(len(shown) - 0.4, -0.6))
    return figure


def term_weights(fit: Fit, *, ax: Axes | None = None) -> Figure:
    """Each term's weight, and its alignment when it stands alone.

    Args:
        fit: the result of `train` or `prune`.
        ax: the axes to draw on; by default, a new figure's.

    Returns:
        The figure.
    """
    check_fit(fit)
    figure, ax = canvas(ax, height=3.2)
    terms = np.arange(fit.kernel.n_terms)
    ax.bar(terms, np.asarray(fit.weights), label="weight λ")
    ax.plot(terms, fit.term_alignments, "o", color="tab:orange", label="alignment alone")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("term")
    ax.legend()
    return figure


def training_curve(*fits: _Trained, ylabel: str = "alignment", ax: Axes | None = None) -> Figure:
    """A curve for each fit. A dot marks each weight step.

    Args:
        *fits: results that have a `history` of shape (steps,), such as those of `train`.
        ylabel: the name of the quantity that was optimised.
        ax: the axes to draw on; by default, a new figure's.

    Returns:
        The figure.
    """
    figure, ax = canvas(ax, height=3.2)
    for fit in fits:
        ends = list(getattr(fit, "round_ends", ()))
        ax.plot(fit.history, marker="o", markevery=ends, markersize=5)
    ax.set(xlabel="step", ylabel=ylabel)
    return figure


def class_histograms(
    x: ArrayLike, y: ArrayLike, *, names: Sequence[str] | None = None, bins: int = 100
) -> Figure:
    """A panel for each column. δ is the L1 distance, 0 to 2, of the two most unlike classes.

    Args:
        x: numbers of shape (rows, columns), with at most 64 columns.
        y: each row's class, of shape (rows,).
        names: the columns' names; by default x0, x1 and so on.
        bins: the number of bins in each panel.

    Returns:
        The figure.
    """
    x, (classes, codes) = np.asarray(as_real("x", x)), np.unique(y, return_inverse=True)
    if x.ndim != 2 or len(x) != len(codes) or not 0 < x.shape[1] <= _MOST_HISTOGRAMS:
        raise ValueError(
            f"`x` must have {len(codes)} rows and 1 to {_MOST_HISTOGRAMS} columns, got {x.shape}."
        )
    across = min(x.shape[1], 4)
    down = math.ceil(x.shape[1] / across)
    figure = new_figure(2.6 * across, 0.4 + 1.9 * down)
    labels = _labels(names, x.shape[1])
    lettering = as_written([*labels, *classes])
    for index, name in enumerate(labels):
        ax = figure.add_subplot(down, across, index + 1)
        edges = np.histogram_bin_edges(x[:, index], bins)
        counts = np.array([np.histogram(x[codes == c, index], edges)[0] for c in np.unique(codes)])
        shares = counts / counts.sum(axis=1, keepdims=True)
        patches = [ax.stairs(row, edges, fill=True, alpha=0.55) for row in shares]
        distance = abs(shares[:, None] - shares).sum(axis=2).max()
        ax.set_title(f"{name}\nδ = {distance:.2f}", fontsize="medium", **lettering)
        ax.set_yticks([])
    legend = figure.legend(patches, map(str, classes), loc="outside upper center", ncols=5)
    for text in legend.get_texts():
        text.set(**lettering)
    return figure


def _labels(names: Sequence[str] | None, count: int) -> list[str]:
    if names is not None and len(names) != count:
        raise ValueError(f"`names` must hold {count} names, got {len(names)}.")
    return [f"x{index}" for index in range(count)] if names is None else list(map(str, names))
