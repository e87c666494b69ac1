import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from qjax import CoresetKMeans, plots, qaoa

BAD_MATH = r"$\nosuchsymbol$"


def drawn_axes(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return figure.axes[0]


def fitted_split(n_columns, **options):
    x = np.random.default_rng(0).normal(size=(60, n_columns))
    return x, CoresetKMeans(coreset_size=4, random_state=0, **options).fit(x).splits_[0]


@pytest.mark.parametrize("n_columns", [1, 2, 5])
def test_coreset_cut_shows_rows_points_and_centres(n_columns):
    x, split = fitted_split(n_columns, solver="exact")
    ax = drawn_axes(plots.coreset_cut(x, split, names=[BAD_MATH] * n_columns))
    assert [len(layer.get_offsets()) for layer in ax.collections] == [60, 4, 2]


def test_histogram_holds_every_shot():
    figure = Figure()
    assert plots.outcome_histogram(fitted_split(2)[1], ax=figure.add_subplot()) is figure
    assert_allclose(sum(bar.get_width() for bar in drawn_axes(figure).patches), 1)
    with pytest.raises(ValueError, match="no shots"):
        plots.outcome_histogram(fitted_split(2, solver="exact")[1])


def test_dendrogram_joins_each_pair_at_the_cost_of_its_rows():
    tree = CoresetKMeans(3, solver="exact").fit([[0], [2], [10], [12], [100]]).tree_
    ax = drawn_axes(plots.dendrogram(tree))
    lower, upper = (line.get_xydata() for line in ax.lines)
    assert_allclose(lower, [[0, 2], [0, 104], [1, 104], [1, 2]])
    assert_allclose(upper, [[0.5, 104], [0.5, 7172.8], [2, 7172.8], [2, 0]])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0 (2)", "1 (2)", "2 (1)"]


def test_landscape_stars_the_best_angles():
    ax = drawn_axes(plots.qaoa_landscape(qaoa.Ising([[0, 1], [0, 0]])))
    assert_allclose(ax.collections[-1].get_offsets()[0], [np.pi / 4, np.pi / 8], atol=0.03)


def test_cost_bars_end_at_their_ratios():
    costs = pd.DataFrame({BAD_MATH: [1.2, 0.9], "paper": [1.1, np.nan]}, index=[BAD_MATH, "b"])
    ax = drawn_axes(plots.cost_bars(costs, title=BAD_MATH))
    assert_allclose([1 + bar.get_width() for bar in ax.patches], [1.2, 0.9, 1.1, np.nan])


def test_costs_that_differ_only_by_rounding_draw_no_visible_bar():
    ax = drawn_axes(plots.cost_bars({"below": 1 - 1e-15, "above": 1 + 1e-15}))
    assert_allclose(ax.get_xlim(), [0.995, 1.005])
