"""Put the wires in a line, so that few couplings cross any cut of it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import opt_einsum
from scipy import sparse
from scipy.sparse.csgraph import depth_first_order, reverse_cuthill_mckee

from ._network import Network

# opt_einsum's search is quadratic on a dense graph, where no cut is narrow anyway.
_MOST_COUPLINGS_TO_SEARCH = 2000


class Line(NamedTuple):
    wires: list[int]
    crossing: np.ndarray  # the number of couplings across the cut after each wire

    @property
    def width(self) -> int:
        return int(self.crossing.max())

    def widest_cut(self) -> str:
        at = int(self.crossing.argmax())
        first, second = self.wires[at], self.wires[min(at + 1, len(self.wires) - 1)]
        return f"{self.width} two-qubit gates cross the cut between qubits {first} and {second}"


def narrowest_line(network: Network) -> Line:
    """Of equally narrow lines, the one along which a sweep holds the fewest bonds at once."""
    pairs = np.array([[end.wire for end in c.ends] for c in network.couplings], int).reshape(-1, 2)
    # The two cuts beside a wire share all its couplings between them, so no line is narrower.
    lowest = np.ceil(np.bincount(pairs.ravel(), minlength=1).max() / 2)
    found: list[tuple[int, int, Line]] = []
    for order in _orders(pairs, len(network.stretches)):
        for wires in (order, order[::-1]):
            line, most_held = _along(wires, pairs)
            found.append((line.width, most_held, line))
        if min(most_held for _, most_held, _ in found) <= lowest:
            break
    return min(found, key=lambda entry: entry[:2])[2]


def _along(wires: np.ndarray, pairs: np.ndarray) -> tuple[Line, int]:
    """The line, and the most bonds that are open as each wire in turn goes through its gates."""
    places = np.argsort(wires)[pairs]
    opens = np.where(places < places[:, ::-1], 1, -1).ravel()
    held = np.cumsum(opens[np.argsort(places.ravel(), kind="stable")])
    crossing = np.cumsum(np.bincount(places.ravel(), opens, len(wires))).astype(int)
    return Line(wires.tolist(), crossing), int(held.max(initial=0))


def _orders(pairs: np.ndarray, n_wires: int) -> Iterator[np.ndarray]:
    yield np.arange(n_wires)
    graph = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (n_wires, n_wires))
    yield (banded := reverse_cuthill_mckee(graph + graph.T, symmetric_mode=True))
    # A band folds a ring in two. A walk goes round it, as its gates do.
    for start in (banded[0], *pairs[:1, 0]):
        walk = depth_first_order(graph, start, directed=False, return_predecessors=False)
        yield np.concatenate([walk, banded[~np.isin(banded, walk)]])
    if len(pairs) <= _MOST_COUPLINGS_TO_SEARCH:
        yield _along_a_contraction_tree(pairs, n_wires)


def _along_a_contraction_tree(pairs: np.ndarray, n_wires: int) -> np.ndarray:
    """Depth first through opt_einsum's greedy tree, which suits branching graphs."""
    bonds: list[set[str]] = [set() for _ in range(n_wires)]
    for index, pair in enumerate(pairs):
        for wire in pair:
            bonds[wire].add(str(index))
    sizes = dict.fromkeys(map(str, range(len(pairs))), 2)
    groups = [[wire] for wire in range(n_wires)]
    for merged in opt_einsum.paths.ssa_greedy_optimize(
        list(map(frozenset, bonds)), frozenset(), sizes
    ):
        larger_first = sorted((groups[index] for index in merged), key=len, reverse=True)
        groups.append([wire for group in larger_first for wire in group])
    return np.array(groups[-1])
