"""Index tables for products over a qubit's neighbours that leave a few of them out.

Dividing those few out of the whole product would ruin the gradient where a factor is near zero,
and listing the rest would take quadratic time at a hub. So each qubit's neighbours lie side by
side in one list, and what remains of them is covered by aligned blocks of 1, 2, 4, ... places.
"""

from typing import NamedTuple

import numpy as np


class Runs(NamedTuple):
    """Which blocks make up each of `n_owners` products."""

    blocks: np.ndarray  # counted through all blocks of 1, then all of 2, and so on
    owners: np.ndarray
    n_owners: int


class Neighbourhoods(NamedTuple):
    """Ends are numbered through the first qubit of every edge, and then through the second."""

    edges: np.ndarray  # the edge at each place of the list
    of_qubit: Runs  # for each qubit, all its neighbours
    without_partner: Runs  # for each end, all but the other end
    without_shared: Runs  # nor those that also neighbour the other end
    triangles: tuple[np.ndarray, ...]  # an edge, and the two that join it to a shared neighbour


def neighbourhoods(pairs: np.ndarray, n_qubits: int) -> Neighbourhoods:
    qubits, partners = pairs.T.ravel(), pairs.T[::-1].ravel()
    ends = np.lexsort((partners, qubits))  # the end at each place
    places = np.argsort(ends)
    edges = np.tile(np.arange(len(pairs)), 2)[ends]
    bounds = np.searchsorted(qubits[ends], np.arange(n_qubits + 1))
    starts, stops = bounds[qubits], bounds[qubits + 1]

    # Each edge looks for triangles among the neighbours of its end that has fewer.
    degrees = (stops - starts).reshape(2, -1)
    counts = degrees.min(axis=0)
    searcher = np.repeat(degrees.argmin(axis=0) * len(pairs) + np.arange(len(pairs)), counts)
    near = starts[searcher] + np.arange(len(searcher)) - np.repeat(counts.cumsum() - counts, counts)
    keys = (qubits * n_qubits + partners)[ends]
    wanted = partners[searcher] * n_qubits + partners[ends[near]]
    far = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    searcher, near, far = (values[keys[far] == wanted] for values in (searcher, near, far))

    every_end, other_end = np.arange(len(ends)), (searcher + len(pairs)) % max(len(ends), 1)
    return Neighbourhoods(
        edges,
        _cover(bounds[:-1], bounds[1:], np.arange(n_qubits), n_qubits, len(ends)),
        _cover_except(starts, stops, every_end, places),
        _cover_except(
            starts, stops, np.r_[every_end, searcher, other_end], np.r_[places, near, far]
        ),
        (edges[places[searcher]], edges[near], edges[far]),
    )


def _cover_except(
    starts: np.ndarray, stops: np.ndarray, owners: np.ndarray, skipped: np.ndarray
) -> Runs:
    """For each end, its places from start to stop, less those of `skipped` that it owns."""
    owners = np.r_[np.arange(len(starts)), owners]
    lows, highs = np.r_[starts, skipped + 1], np.r_[stops, skipped]
    lows, highs = (bounds[np.lexsort((bounds, owners))] for bounds in (lows, highs))
    return _cover(lows, highs, np.sort(owners), len(starts), len(starts))


def _cover(
    lows: np.ndarray, highs: np.ndarray, owners: np.ndarray, n_owners: int, n_places: int
) -> Runs:
    """Each range from low up to high, as at most two blocks of each size."""
    blocks, block_owners, first_block = [lows[:0]], [owners[:0]], 0
    while (open_ := lows < highs).any():
        lows, highs, owners = lows[open_], highs[open_], owners[open_]
        odd_low, odd_high = lows % 2 == 1, highs % 2 == 1
        blocks += [first_block + lows[odd_low], first_block + highs[odd_high] - 1]
        block_owners += [owners[odd_low], owners[odd_high]]
        lows, highs = (lows + 1) // 2, highs // 2
        first_block, n_places = first_block + n_places, n_places // 2
    return Runs(np.concatenate(blocks), np.concatenate(block_owners), n_owners)
