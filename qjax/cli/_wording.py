"""Figures as both the terminal and the report show them."""

import math

from qjax.analysis import HeldOutScores

MOST_INTERACTIONS = 10
_SMALLEST_P = 1e-16  # below it, the tail's approximation says nothing more


def p_value_text(p_value: float) -> str:
    if math.isnan(p_value):
        return ""
    return f"<{_SMALLEST_P:g}" if p_value < _SMALLEST_P else f"{p_value:.2g}"


def score_lines(scores: HeldOutScores) -> list[tuple[str, str, str]]:
    """Each model's description, score and interval."""
    constant = "the majority class" if scores.metric == "accuracy" else "the mean"
    models = {
        "Quantum kernel on the chosen columns": scores.qjax,
        "Grid-searched RBF support vector machine on all columns": scores.baseline,
        f"Always {constant}": scores.majority,
    }
    return [
        (model, f"{value:.3f}", "{:.3f} to {:.3f}".format(*interval) if interval else "unknown")
        for model, (value, interval) in models.items()
    ]
