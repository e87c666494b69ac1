"""Figures for coreset clustering and QAOA."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA

from qjax import qaoa
from qjax._checks import check_count, check_type
from qjax.clustering import CutTree, Split

from ._canvas import as_written, canvas

_SIDE_COLORS = np.array(["tab:blue", "tab:orange"])
_MOST_DRAWN_ROWS = 5000
_MOST_LABELLED_LEAVES = 60


def coreset_cut(
    x: ArrayLike, split: Split, *, names: Sequence[str] | None = None, ax: Axes | None = None
) -> Figure:
    """The coreset and its two sides over the rows of `x`; a point's area follows its weight.

    More than two columns are shown on the coreset's first two principal components.

    Args:
        x: (rows, d) data; at most 5,000 of the rows are drawn.
        split: a cut, such as `model.splits_[0]`.
        names: the d column names.
        ax: where to draw; by default on a new figure.

    Returns:
        The figure.
    """
    check_type("split", split, Split, "model.splits_[0]")
    x, coreset = np.asarray(x), split.coreset
    if x.shape[1:] != coreset.points.shape[1:]:
        raise ValueError(f"`x` must have {coreset.points.shape[1]} columns, got shape {x.shape}.")
    if names is not None and len(names) != x.shape[1]:
        raise ValueError(f"`names` must name {x.shape[1]} columns, got {len(names)}.")
    rows = x[:: len(x) // _MOST_DRAWN_ROWS + 1].astype(np.float64)
    layers = [rows, coreset.points, split.centers]
    if x.shape[1] > 2:
        labels = ["first principal component", "second principal component"]
        projection = PCA(2, svd_solver="full").fit(coreset.points)
        layers = [projection.transform(layer) for layer in layers]
    else:
        labels = list(names) if names is not None else [f"column {i}" for i in range(x.shape[1])]
    figure, ax = canvas(ax)
    if x.shape[1] == 1:
        layers = [np.pad(layer, [(0, 0), (0, 1)]) for layer in layers]
        ax.set_yticks([])

    sides = np.linalg.norm(rows[:, None] - split.centers, axis=2).argmin(axis=1)
    areas = 25 + 300 * coreset.weights / coreset.weights.max()
    styles: list[dict[str, Any]] = [
        {"s": 6, "c": _SIDE_COLORS[sides], "alpha": 0.3, "linewidths": 0, "rasterized": True},
        {"s": areas, "c": _SIDE_COLORS[split.bits], "edgecolors": "k", "label": "coreset"},
        {"s": 130, "c": "k", "marker": "X", "edgecolors": "white", "label": "centres"},
    ]
    for layer, style in zip(layers, styles, strict=True):
        ax.scatter(layer[:, 0], layer[:, 1], **style)
    for axis, label in zip([ax.xaxis, ax.yaxis], labels, strict=False):
        axis.set_label_text(str(label), **as_written([label]))
    ax.set_title(f"A coreset of {len(coreset)} points and its cut")
    ax.legend(markerscale=0.7)
    return figure


def dendrogram(tree: CutTree, *, ax: Axes | None = None) -> Figure:
    """The cuts that made the clusters before refinement, each at the cost of the rows that it cut.

    Args:
        tree: the cuts, such as `model.tree_`.
        ax: where to draw; by default on a new figure.

    Returns:
        The figure.
    """
    check_type("tree", tree, CutTree, "model.tree_")
    leaves = tree.leaves
    places = np.zeros(len(tree.costs))
    places[leaves] = range(len(leaves))
    figure, ax = canvas(ax, width=min(max(7, 0.2 * len(leaves)), 14))
    for cut, parent in reversed(list(enumerate(tree.parents))):
        left, right = 2 * cut + 1, 2 * cut + 2
        places[parent] = (places[left] + places[right]) / 2
        heights = tree.costs[[left, parent, parent, right]]
        ax.plot(places[[left, left, right, right]], heights, color="tab:blue")
    ax.scatter(places[leaves], tree.costs[leaves], c="tab:orange", zorder=3, clip_on=False)
    if tree.costs.min() > 0 and tree.costs.max() > 100 * tree.costs.min():
        ax.set_yscale("log")  # or the first cut would flatten all the others
    else:
        ax.set_ylim(bottom=0)
    if len(leaves) <= _MOST_LABELLED_LEAVES:
        labels = [f"{number} ({tree.weights[leaf]:,.6g})" for number, leaf in enumerate(leaves)]
        ax.set_xticks(places[leaves], labels, rotation=90 if len(leaves) > 6 else 0)
    ax.set_xlabel(
        "cluster (weight of its rows)" if len(leaves) <= _MOST_LABELLED_LEAVES else "cluster"
    )
    ax.set(ylabel="cost of the rows in a branch", title="The tree of cuts, before refinement")
    return figure


def outcome_histogram(split: Split, *, top: int = 12, ax: Axes | None = None) -> Figure:
    """The commonest partitions in the last round's shots, and always the one that was kept.

    Args:
        split: a cut by QAOA, such as `model.splits_[0]`.
        top: how many partitions to show.
        ax: where to draw; by default on a new figure.

    Returns:
        The figure.
    """
    check_type("split", split, Split, "model.splits_[0]")
    check_count("top", top)
    if not split.rounds:
        raise ValueError("This split has no shots to show: the exact solver found it.")
    shots = split.rounds[-1].shots
    partitions, counts = np.unique(shots ^ shots[:, :1], axis=0, return_counts=True)
    shares = pd.Series(counts / len(shots), [_bit_string(bits) for bits in partitions])
    shares = shares.sort_values(ascending=False, kind="stable")
    kept, uncut = _bit_string(split.bits), "0" * len(split.bits)
    shown = shares.reindex(list(dict.fromkeys([*shares.index[:top], kept])), fill_value=0)

    figure, ax = canvas(ax)
    kinds = {kept: ("kept", "tab:orange"), uncut: ("no cut", "0.7")}
    kind_of_bar = [kinds.get(bits, ("other cuts", "tab:blue")) for bits in shown.index]
    ax.barh(shown.index, shown, color=[color for _, color in kind_of_bar])
    line = ax.axvline(split.uniform_probability, color="k", linestyle="--", label="uniform shots")
    patches = [Patch(color=color, label=label) for label, color in dict(kind_of_bar).items()]
    ax.legend(handles=[*patches, line], loc="lower right")
    ax.invert_yaxis()
    ax.tick_params(axis="y", labelfontfamily="monospace")
    ax.set(xlabel=f"share of {len(shots):,} shots", ylabel="partition, up to a flip")
    ax.set_title("Outcomes of the last QAOA round")
    return figure


def qaoa_landscape(
    problem: qaoa.Problem, *, resolution: int = 41, ax: Axes | None = None
) -> Figure:
    """⟨H⟩ after one layer, over γ up to 1.5 / `energy_scale` and one period of β.

    Args:
        problem: the Hamiltonian H.
        resolution: points along each axis.
        ax: where to draw; by default on a new figure.

    Returns:
        The figure.
    """
    check_count("resolution", resolution, minimum=2)
    gammas = np.linspace(0, 1.5 / qaoa.energy_scale(problem), resolution)
    betas = np.linspace(-1, 1, resolution) * np.pi / (4 if problem.flip_symmetric else 2)
    energies = np.asarray(qaoa.landscape(problem, gammas, betas))
    row, column = np.unravel_index(energies.argmax(), energies.shape)

    figure, ax = canvas(ax)
    figure.colorbar(ax.contourf(gammas, betas, energies.T, levels=20), ax=ax, label="⟨H⟩")
    ax.scatter(gammas[row], betas[column], s=150, c="white", marker="*", edgecolors="k")
    ax.set(xlabel="γ", ylabel="β", title="Energy of one QAOA layer; the star is the highest")
    return figure


def cost_bars(
    costs: Mapping[str, float] | pd.DataFrame, *, title: str = "", ax: Axes | None = None
) -> Figure:
    """Whole-data costs as multiples of scikit-learn's k-means cost.

    Args:
        costs: each method's ratio, or a DataFrame with a row for each method and a column for
            each series. Missing values draw no bar.
        title: the text above the bars.
        ax: where to draw; by default on a new figure.

    Returns:
        The figure.
    """
    table = costs if isinstance(costs, pd.DataFrame) else pd.Series(costs).to_frame()
    if table.empty:
        raise ValueError("`costs` must hold at least one method.")
    figure, ax = canvas(ax, height=max(2.5, 1.2 + 0.22 * table.size))
    thickness, places = 0.8 / table.shape[1], np.arange(len(table))
    series = []
    for number, (_, ratios) in enumerate(table.items()):
        middles = places - 0.4 + (number + 0.5) * thickness
        series.append(ax.barh(middles, ratios - 1, thickness, left=1))
        labels = ["" if np.isnan(ratio) else f"{ratio:.3f}" for ratio in ratios]
        ax.bar_label(series[-1], labels, padding=2, fontsize="small")
    if len(series) > 1:
        for text in ax.legend(series, [str(name) for name in table.columns]).get_texts():
            text.set(**as_written(table.columns))
    ax.axvline(1, color="k", linewidth=1)
    ax.set_yticks(places, [str(name) for name in table.index], **as_written(table.index))
    ax.invert_yaxis()
    ax.margins(y=0.02)
    low, high = (extreme(table.to_numpy(float), initial=1) for extreme in (np.nanmin, np.nanmax))
    room = max(0.15 * (high - low), 0.005)  # for the labels; and rounding must not fill the axis
    ax.set_xlim(low - room if low < 1 else 1, high + room)
    ax.set_xlabel("cost on all rows / cost of scikit-learn's k-means")
    ax.set_title(title, **as_written([title]))
    return figure


def _bit_string(bits: np.ndarray) -> str:
    return "".join(map(str, bits))
