"""Stage 1: a cone's gates as a network of steps, each a block or one gate that reads the data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from qjax.circuits import Circuit

_LONGEST_BLOCK = 24  # every block is padded to the longest


class Mode(Enum):
    """What a move does with its gate."""

    FORWARD = auto()
    INVERSE = auto()
    GENERATOR = auto()  # applies the Hermitian operator that generates the rotation
    NOISE = auto()  # applies the channel that follows the gate

    def inverse(self) -> Mode:
        return {Mode.FORWARD: Mode.INVERSE, Mode.INVERSE: Mode.FORWARD}[self]

    @property
    def direction(self) -> int:
        """The sign of a rotation's angle."""
        return -1 if self is Mode.INVERSE else 1


class Move(NamedTuple):
    position: int  # of a gate in the circuit
    mode: Mode = Mode.FORWARD


@dataclass(eq=False, slots=True)
class Step:
    """One gate that reads the data, or a block of gates that is the same for all samples."""

    wires: tuple[int, ...]
    moves: list[Move]
    reads_data: bool

    def undone(self) -> Step:
        moves = [Move(move.position, move.mode.inverse()) for move in reversed(self.moves)]
        return Step(self.wires, moves, self.reads_data)


def undone(positions: Sequence[int]) -> list[Move]:
    return [Move(position, Mode.INVERSE) for position in reversed(positions)]


def fuse(circuit: Circuit, moves: Iterable[Move]) -> list[Step]:
    """A gate that reads no data joins the block on its wires, or takes in the one-wire blocks."""
    steps: dict[Step, None] = {}
    latest: dict[int, Step] = {}
    for move in moves:
        wires = circuit.gates[move.position].wires
        reads_data = move.mode in (Mode.FORWARD, Mode.INVERSE) and bool(
            circuit.columns_of_gate[move.position]
        )
        open_blocks = [
            step
            for step in map(latest.get, wires)
            if step and not (reads_data or step.reads_data) and len(step.moves) < _LONGEST_BLOCK
        ]
        if len(open_blocks) == len(wires) and open_blocks[0] is open_blocks[-1]:
            open_blocks[0].moves.append(move)
            continue
        step = Step(wires, [], reads_data)
        for block in open_blocks:
            if len(block.wires) == 1:
                step.moves += block.moves
                del steps[block]
        step.moves.append(move)
        steps[step] = None
        latest.update(dict.fromkeys(wires, step))
    return list(steps)
