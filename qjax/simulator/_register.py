"""While a plan is made: which tensor holds each wire, and which tensors are linked.

A link is a sum over one wire of each of two tensors, put off until they must meet. Its ends are
negative wire numbers, and `end ^ 1` is the other end.
"""

from collections.abc import Iterable
from typing import NamedTuple


class Factor(NamedTuple):
    """A tensor on some wires. Wires that no gate has joined stay in separate factors."""

    batch: int
    copy: int
    wires: tuple[int, ...]

    def axes(self, wires: Iterable[int]) -> tuple[int, ...]:
        return tuple(map(self.wires.index, wires))


class Register(dict[int, Factor]):
    def hold(self, factor: Factor) -> Factor:
        self.update(dict.fromkeys(factor.wires, factor))
        return factor

    def open_link(self, factor: Factor, wire: int) -> int:
        """Make the factor's `wire` one end of a new link, and return the other end."""
        end = min(min(self, default=0), 0) - 2
        self.hold(factor._replace(wires=tuple(end if w == wire else w for w in factor.wires)))
        return end ^ 1

    def links_between(self, start: int, goal: int) -> list[int]:
        """The near end of each link on the way from one wire's factor to another's, if any."""
        for end in self[start].wires if start in self else ():
            if end < 0 and end != start:
                onward = self.links_between(end ^ 1, goal)
                if onward or goal in self[end ^ 1].wires:
                    return [end, *onward]
        return []
