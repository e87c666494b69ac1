"""Where a plot is drawn, and how users' text is written on it."""

import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any, cast

from matplotlib import font_manager, rcParams
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Matplotlib's font of placeholders, from 3.11. Unless it is asked for, each letter gives a warning.
_PLACEHOLDERS = "Last Resort High-Efficiency"


def canvas(ax: Axes | None, height: float = 4.5, width: float = 7) -> tuple[Figure, Axes]:
    if ax is None:
        ax = new_figure(width, height).add_subplot()
    return cast(Figure, ax.get_figure(root=True)), ax


def new_figure(width: float, height: float) -> Figure:
    """A figure that a notebook shows once, and that pyplot does not keep alive."""
    figure = plt.figure(figsize=(width, height), layout="constrained")
    plt.close(figure)
    return figure


def as_written(texts: Iterable[object]) -> dict[str, Any]:
    """Text properties for users' names: never maths, and in fonts that have their letters."""
    families = list(rcParams["font.family"])
    lacking = {ord(letter) for text in texts for letter in str(text)} - {ord("\n")}
    for family in families:
        lacking -= _letters(family)
    if not lacking:
        return {"parse_math": False}
    fonts = font_manager.fontManager.ttflist
    regular = {font.name for font in fonts if (font.style, font.weight) == ("normal", 400)}
    for family in sorted(regular - {_PLACEHOLDERS}):
        if lacking and lacking & _letters(family):
            families.append(family)
            lacking -= _letters(family)
    if lacking:
        families += regular & {_PLACEHOLDERS}
        message = "No installed font has all the letters of these names, so plots show boxes."
        warnings.warn(message, stacklevel=1)  # from one place, so that Python shows it once
    return {"parse_math": False, "fontfamily": families}


@cache
def _letters(family: str) -> frozenset[int]:
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return frozenset(font_manager.get_font(path).get_charmap())
