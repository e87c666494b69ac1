"""Where a plot is drawn."""

from typing import cast

from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def canvas(ax: Axes | None, height: float = 4.5, width: float = 7) -> tuple[Figure, Axes]:
    if ax is None:
        ax = new_figure(width, height).add_subplot()
    return cast(Figure, ax.get_figure(root=True)), ax


def new_figure(width: float, height: float) -> Figure:
    """A figure that a notebook shows once, and that pyplot does not keep alive."""
    figure = plt.figure(figsize=(width, height), layout="constrained")
    plt.close(figure)
    return figure
