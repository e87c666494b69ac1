"""A network's couplings in rounds, and which of its cones hold no loop."""

from .._elementary import Op
from .._route import TooWideError
from ._network import Network

# A message has 4**rounds entries, and the program has a step for each pair of rounds.
_MOST_ROUNDS = 8


class Rounds:
    """Each coupling takes the earliest round that it can. A stretch may span several."""

    def __init__(self, network: Network) -> None:
        n_wires = len(network.stretches)
        # For each wire and neighbour, their coupling in each round.
        self.neighbours: list[dict[int, dict[int, Op]]] = [{} for _ in range(n_wires)]
        opening: list[list[int]] = [[] for _ in range(n_wires)]  # each stretch's earliest round
        busy_until = [0] * n_wires
        for (first, second), turn in network.couplings:
            for wire, stretch in (first, second):
                if len(opening[wire]) == stretch:
                    opening[wire].append(busy_until[wire])
            edge = self.neighbours[first.wire].setdefault(second.wire, {})
            self.neighbours[second.wire][first.wire] = edge
            number = max(
                opening[first.wire][-1], opening[second.wire][-1], max(edge, default=-1) + 1
            )
            if number == _MOST_ROUNDS:
                raise TooWideError(f"messages would cover more than {_MOST_ROUNDS} rounds")
            edge[number] = turn
            for wire, _ in (first, second):
                busy_until[wire] = max(busy_until[wire], number + 1)
        self.count = max(1, *busy_until)
        # The one-qubit gates of each wire before each round, and after the last.
        self.gates: list[list[list[Op]]] = [[[] for _ in opening] for _ in range(self.count)]
        self.gates.append(network.last_gates)
        for wire, stretches in enumerate(network.stretches):
            for number, own in zip(opening[wire], stretches, strict=True):
                self.gates[number][wire] = own.before

    def is_tree(self, group: tuple[int, ...]) -> bool:
        """Whether the group is one wire or the ends of an edge, and its cone holds no loop.

        Messages compute the cone of a tree that looks the same from each wire. The two cones are
        one if no wire can be reached in two ways, along couplings of ever earlier rounds.
        """
        if len(group) > 2 or (len(group) == 2 and group[1] not in self.neighbours[group[0]]):
            return False
        seen = set(group)
        waiting = [
            (wire, came_from, self.count)
            for wire, came_from in zip(group, group[::-1], strict=True)
        ]
        while waiting:
            wire, came_from, limit = waiting.pop()
            for other, edge in self.neighbours[wire].items():
                earlier = [number for number in edge if number < limit]
                if earlier and other != came_from:
                    if other in seen:
                        return False
                    seen.add(other)
                    if earlier[-1]:
                        waiting.append((other, wire, earlier[-1]))
        return True
