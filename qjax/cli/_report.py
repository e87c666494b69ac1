"""The self-contained HTML report of `qjax select`."""

import base64
import io
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from qjax import plots
from qjax.selection import Fit, prune

_SHARE_DRAWN = 0.9
_MOST_CONES_DRAWN = 6


def render_report(
    results: dict[str, Any], ranking: pd.DataFrame, fit: Fit, names: list[str]
) -> str:
    small = prune(prune(fit, share=_SHARE_DRAWN), top=_MOST_CONES_DRAWN)
    figures = {
        "importances": plots.importances(
            ranking.importance, names=list(ranking.index), selected=ranking.selected
        ),
        "circuit": plots.pruned_circuit(small, names=names),
        "training": plots.training_curve(fit),
    }
    loader = jinja2.PackageLoader("qjax.cli", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    images = {name: _as_png(figure) for name, figure in figures.items()}
    return pages.get_template("report.html").render(results, images=images, fit=fit, small=small)


def _as_png(figure: Figure) -> str:
    figure.savefig(image := io.BytesIO(), format="png", dpi=130)
    return base64.b64encode(image.getvalue()).decode()
