"""Seat columns that matter together inside one light cone of `brickwork`."""

from collections.abc import Iterable, Sequence

import numpy as np


def seat(interactions: Iterable[Sequence[int]], main_effects: np.ndarray) -> np.ndarray:
    """An order of the columns in which those of an interaction are neighbours, best served first.

    The other columns are paired, the strongest `main_effects` with the weakest.
    """
    groups: list[list[int]] = []
    group_of: dict[int, list[int]] = {}
    for columns in interactions:
        free = [column for column in columns if column not in group_of]
        seated = [column for column in columns if column in group_of]
        if not seated:
            groups.append(group := free)
        elif len(free) == 1 and len(group := group_of[seated[0]]) == 2 and {*seated} <= {*group}:
            group.sort(key=seated.__contains__)  # the shared column goes in the middle
            group += free
        else:
            continue
        group_of.update(dict.fromkeys(group, group))
    # Pairs and quadruples go first, to stay on block boundaries. Two blocks, or any three
    # neighbours, share a cone of depth 2.
    order = [column for group in sorted(groups, key=lambda g: len(g) % 2) for column in group]
    strongest_first = np.argsort(-main_effects, kind="stable").tolist()
    rest = [column for column in strongest_first if column not in group_of]
    while rest:
        order.append(rest.pop(-(len(order) % 2)))
    return np.array(order)
