"""While a plan is made: which tensor holds each wire, and which tensors share a bond."""

from collections.abc import Iterable
from typing import NamedTuple


class BondEnd(NamedTuple):
    """A bond is a sum over one axis of each of two tensors, put off until they must meet."""

    bond: int
    side: int  # 0 or 1

    @property
    def other(self) -> BondEnd:
        return BondEnd(self.bond, 1 - self.side)


Leg = int | BondEnd  # an axis of a tensor: a wire, or one end of a bond


class Factor(NamedTuple):
    """A tensor of the plan. Wires that no gate has joined stay in separate factors."""

    batch: int
    copy: int
    legs: tuple[Leg, ...]

    def axes(self, legs: Iterable[Leg]) -> tuple[int, ...]:
        return tuple(map(self.legs.index, legs))


class Factors(dict[Leg, Factor]):
    """The factor that holds each leg."""

    def hold(self, factor: Factor) -> Factor:
        self.update(dict.fromkeys(factor.legs, factor))
        return factor

    def newest_bond(self) -> int | None:
        return max((leg.bond for leg in self if isinstance(leg, BondEnd)), default=None)

    def open_bond(self, factor: Factor, wire: int) -> BondEnd:
        """Make the factor's `wire` one end of a new bond, and return the other end."""
        end = BondEnd(1 + (self.newest_bond() or 0), 0)
        self.hold(factor._replace(legs=tuple(end if leg == wire else leg for leg in factor.legs)))
        return end.other

    def bonds_between(self, start: Leg, goal: Leg) -> list[BondEnd]:
        """The near end of each bond on the way from one leg's factor to another's, if any."""
        for end in self[start].legs if start in self else ():
            if isinstance(end, BondEnd) and end != start:
                onward = self.bonds_between(end.other, goal)
                if onward or goal in self[end.other].legs:
                    return [end, *onward]
        return []
