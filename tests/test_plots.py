import io
import warnings

import matplotlib
import numpy as np
import pytest

import qjax
from qjax import plots
from qjax.selection._internal import assess
from tests import oracle

NOT_MATHS = r"$\nonsense{$"


def drawn(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return figure.axes[0]


def test_importances_are_ranked_and_names_stay_text():
    ax = drawn(plots.importances([0.2, 0.7, 0.1], names=["a", NOT_MATHS, "c"], threshold=0.15))
    assert [label.get_text() for label in ax.get_yticklabels()] == [NOT_MATHS, "a", "c"]
    assert [bar.get_width() for bar in ax.patches] == [0.7, 0.2, 0.1]


def test_column_numbers_are_not_taken_for_a_mask():
    with pytest.raises(ValueError, match="must be a mask"):
        plots.importances([0.2, 0.7, 0.1], selected=[1, 2, 0])


def test_letters_that_no_font_has_give_one_note(caplog):
    names = ["体重", "आयु", "\U00016fe4"]  # the last is of a script that few fonts have
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ax = drawn(plots.importances([0.5, 0.3, 0.2], names=names))
        drawn(plots.class_histograms(np.eye(3), names, names=names))
    assert [label.get_text() for label in ax.get_yticklabels()] == names
    notes = [one for one in caught if "No installed font" in str(one.message)]
    assert len(notes) <= 2 and "not found" not in caplog.text
    assert notes == caught or matplotlib.__version_info__ < (3, 11)  # which has no placeholders


def test_histograms_give_the_l1_distance():
    x = np.array([[0, 0], [0, 1], [1, 1], [1, 1]])
    figure = plots.class_histograms(x, [NOT_MATHS, NOT_MATHS, "b", "b"], names=["u", NOT_MATHS])
    drawn(figure)
    assert [ax.get_title()[-4:] for ax in figure.axes] == ["2.00", "1.00"]


def test_circuit_weights_and_history():
    kernel = qjax.ProjectedKernel(qjax.brickwork(4, 1))
    ax = drawn(plots.circuit(kernel.circuit, cone=kernel.cones[0]))
    coloured = [box for box in ax.patches if len(set(box.get_facecolor()[:3])) > 1]
    assert (len(ax.patches), len(coloured)) == (20, len(kernel.cones[0].gates) - 1)  # CZ is no box
    params, x = oracle.inputs(kernel.circuit, 30)
    fit = assess(kernel, params, x, x[:, 3])
    ax = drawn(plots.pruned_circuit(qjax.prune(fit, top=1), names=["a", "b", "c", NOT_MATHS]))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["c", NOT_MATHS]
    heights = [bar.get_height() for bar in drawn(plots.term_weights(fit)).patches]
    assert heights == pytest.approx(np.asarray(fit.weights))
