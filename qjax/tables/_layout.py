"""Where the header and the data start, judged from the first rows of a file or sheet."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ._cells import MISSING, MISSING_NUMBER
from ._names import counted, default_names, listed

HEAD_ROWS = 200
Cells = list[list[str]]

# Loose on purpose: dates, and numbers with a unit, are not column names either.
_FIGURE = re.compile(r"\W*\d[\d\WeET]*[^\W\d]{0,3}|[-+]?[iI]nf")
_AXIS_LABEL = re.compile(r"(\d+(?:\.\d+)?) ?[A-Za-z]{0,3}")
_NOT_WORDS = {*MISSING, *MISSING_NUMBER}


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # rows above the data
    notes: list[str]


@dataclass(frozen=True)
class Grid:
    """What a format's reader gives."""

    table: pd.DataFrame  # the rows that hold anything, by their line in the file
    layout: Layout
    empty: list[int] = field(default_factory=list)  # the lines of rows whose cells are all empty
    decimal: str | None = None
    typed: bool = False  # written by a program, so it has no summary row


def usual_width(rows: Cells) -> tuple[int, float]:
    """The commonest number of fields, and the share of the rows that have it."""
    widths = Counter(len(row) for row in reversed(rows) if any(row))
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return width, count / max(widths.total(), 1)


def _is_axis(row: list[str]) -> bool:
    """Whether the numbers run like column labels: 0, 1, 2, or years, or wavelengths."""
    numbers = [float(found[1]) for cell in row if (found := _AXIS_LABEL.fullmatch(cell))]
    steps = np.diff(numbers)
    ordered = bool((steps > 0).all() or (steps < 0).all())
    even = len(steps) >= 2 and set(steps) == {1.0}
    return row == ["0", "1"] or even or (len(steps) >= 9 and ordered)


def find_layout(rows: Cells, header: bool | None) -> Layout:
    """Names are words above columns of numbers. `header` overrides whether there are any."""
    width, _ = usual_width(rows)
    if not width:
        raise ValueError("The file is empty.")
    cells = np.array([(row + [""] * width)[:width] for row in rows], dtype=object)
    filled = cells != ""
    figure = np.vectorize(lambda cell: bool(_FIGURE.fullmatch(cell)))(cells)
    word = ~figure & ~np.vectorize(_NOT_WORDS.__contains__)(cells)
    used = np.flatnonzero(filled.any(axis=1))
    body = used[len(used) // 2 :]
    numeric = figure[body].sum(axis=0) > word[body].sum(axis=0)
    n_words, n_figures = word[:, numeric].sum(axis=1), figure[:, numeric].sum(axis=1)
    n_filled = filled.sum(axis=1)
    usual_filled = np.median(n_filled[body])

    # Titles and export details fill few cells; data fill most, with numbers where numbers go.
    full = [i for i in used if 3 * n_filled[i] > 2 * usual_filled and len(rows[i]) <= width + 1]
    first = next((i for i in full if n_figures[i] > n_words[i]), (full or used)[0])
    above = [i for i in used[used < first] if n_words[i] > 0]
    # Group names above the header, and units below it, repeat themselves or leave gaps.
    top = max(above, key=lambda i: (len(rows[i]) == width, len(set(cells[i]) - {""})), default=None)
    if top is not None and n_filled[top] == 1 and usual_filled > 2:
        top = None

    notes = []
    if top is None or header is False:
        top = first if top is None else top
        if header is None and numeric.any():
            axis = _is_axis(rows[top]) and not any(map(_is_axis, rows[top + 1 : top + 20]))
            header = bool(n_words[top]) or axis
        elif header is None:
            header = not ((cells[top + 1 :] == cells[top]) & filled[top]).any(axis=0).mean() >= 0.5
        if header and (n_figures[top] or not numeric.any()):
            notes.append(f"Took line {top + 1} as the column names: {listed(rows[top])}.")
        gappy = (n_words == 0) & (n_filled > word.any(axis=1))  # data, not a one-cell title
        while not header and top and gappy[top - 1]:
            top -= 1
    else:
        header = True

    if skipped := [" ".join(rows[i]).strip() for i in used[used < top]]:
        notes.append(f"Skipped {counted(len(skipped), 'line')} above the table: {listed(skipped)}.")
    if not header:
        notes.append(f"Found no header, so the columns are named x0 to x{width - 1}.")
        return Layout(default_names(width), int(top) if skipped else 0, notes)

    below, last_heading = list(used[used > top]), top
    if below and n_words[below[0]] >= 2 and not n_figures[below[0]]:
        # A row that shares a category with the others is data, with words in the wrong cells.
        shares = word[below[0]] & ~numeric & (cells[below[1:]] == cells[below[0]]).any(axis=0)
        if not shares.any():
            last_heading = below.pop(0)
            notes.append(
                f"Skipped line {last_heading + 1}, taken as units: {listed(rows[last_heading])}."
            )
    if not below:
        raise ValueError("The file has column names but no rows of data.")
    names, needed = rows[top], np.flatnonzero(filled[below].any(axis=0))[-1] + 1
    if names[0] == "#" and len(names) == width + 1:
        names = names[1:]  # as numpy.savetxt writes a header
    row_names = word[below, 0].all() or list(cells[below[:2], 0]) == ["1", "2"]
    if row_names and len(names) == needed - 1 > 1:
        names = ["", *names]  # R writes no name above its row names
    if len(names) < needed or any(names[width:]):
        raise ValueError(
            f"Line {top + 1} has {counted(len(names), 'name')}, but the rows have "
            f"{counted(width, 'field')}. Give each column one name, and put quotes around "
            "names and values that hold the separator."
        )
    return Layout((names + [""] * width)[:width], int(last_heading) + 1, notes)
