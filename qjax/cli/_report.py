"""The self-contained HTML report of `qjax select`."""

import base64
import io
from typing import Any

import jinja2
from matplotlib.figure import Figure

from qjax import plots
from qjax.analysis import ColumnSelection
from qjax.selection import prune

from ._wording import MOST_INTERACTIONS, p_value_text, score_lines

_SHARE_DRAWN = 0.9
_MOST_CONES_DRAWN = 6


def render_report(found: ColumnSelection, results: dict[str, Any]) -> str:
    """`results` is `found.to_json()` with the provenance."""
    fit, ranking = found.selector.fit_, found.ranking
    small = prune(prune(fit, share=_SHARE_DRAWN), top=_MOST_CONES_DRAWN)
    figures = {
        "importances": plots.importances(
            ranking.importance, names=list(ranking.index), selected=ranking.selected
        ),
        "circuit": plots.pruned_circuit(small, names=found.coding.names),
        "training": plots.training_curve(fit),
    }
    loader = jinja2.PackageLoader("qjax.cli", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.filters["p"] = p_value_text
    return pages.get_template("report.html").render(
        results,
        found=found,
        score_lines=score_lines(found.scores) if found.scores else [],
        most_interactions=MOST_INTERACTIONS,
        images={name: _as_png(figure) for name, figure in figures.items()},
        fit=fit,
        small=small,
    )


def _as_png(figure: Figure) -> str:
    figure.savefig(image := io.BytesIO(), format="png", dpi=130)
    return base64.b64encode(image.getvalue()).decode()
