"""A gate list as a sequence of two-wire blocks and diagonal layers."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from qjax.circuits import Angle

from .._elementary import Op

# Every block is padded to the longest, so long ones are split.
_MOST_SHARED_GATES, _MOST_DATA_GATES = 24, 4
# Up to here a state is no larger than a block's matrix, so multiplying matrices saves nothing.
_SMALL_REGISTER = 5
# A diagonal layer holds a sign for each amplitude and gate.
_MOST_SIGNS = 1 << 26
_HALF_TURN = Angle.of(3.141592653589793)


class Block(NamedTuple):
    wires: tuple[int, int]
    ops: list[Op]

    def local(self, ops: list[Op]) -> list[Op]:
        """The gates, with this block's wires numbered 0 and 1."""
        return [op._replace(wires=tuple(map(self.wires.index, op.wires))) for op in ops]


class DiagonalLayer(NamedTuple):
    """Z and ZZ rotations, which together give each amplitude one phase."""

    ops: list[Op]


def as_steps(ops: list[Op], n_wires: int) -> list[Block | DiagonalLayer]:
    """Blocks, and a diagonal layer wherever it stands for more of them than there are wires."""
    steps: list[Block | DiagonalLayer] = []
    waiting: list[Op] = []
    most = 1 if n_wires <= _SMALL_REGISTER else _MOST_DATA_GATES
    for diagonal, stage in _stages(ops):
        pairs = {frozenset(op.wires) for op in stage if len(op.wires) == 2}
        if diagonal and len(pairs) > n_wires and len(stage) << n_wires <= _MOST_SIGNS:
            layer = DiagonalLayer([turn for op in stage for turn in _as_z_rotations(op)])
            steps += [*as_blocks(waiting, n_wires, most), layer]
            waiting = []
        else:
            waiting += stage
    if not steps:
        return list(as_blocks(ops, n_wires, most))
    return steps + as_blocks(waiting, n_wires, most)


def _stages(ops: list[Op]) -> Iterator[tuple[bool, list[Op]]]:
    """Stages of diagonal gates and of others in turn, with each gate as early as it can be."""
    reached: dict[int, int] = {}
    numbered = []
    for op in ops:
        stage = max(reached.get(wire, 0) for wire in op.wires)
        stage += stage % 2 != (op.is_z_rotation or op.name == "cz")
        reached.update(dict.fromkeys(op.wires, stage))
        numbered.append((stage, op))
    numbered.sort(key=lambda pair: pair[0])
    for stage, pairs in groupby(numbered, lambda pair: pair[0]):
        yield bool(stage % 2), [op for _, op in pairs]


def _as_z_rotations(op: Op) -> list[Op]:
    if op.name != "cz":
        return [op]
    first, second = op.wires[:1], op.wires[1:]
    words = [("Z", first, 0.5), ("Z", second, 0.5), ("ZZ", op.wires, -0.5), ("I", first, -0.5)]
    return [Op(word, wires, _HALF_TURN, weight) for word, wires, weight in words]


def as_blocks(ops: list[Op], n_wires: int, most_data_gates: int = _MOST_DATA_GATES) -> list[Block]:
    """Gates on one wire join the next block on it, or else the last."""
    blocks: list[Block] = []
    latest: dict[int, Block] = {}
    waiting: dict[int, list[Op]] = {}
    for op in ops:
        if len(op.wires) == 1:
            waiting.setdefault(op.wires[0], []).append(op)
            continue
        first, second = op.wires
        if first not in latest or latest[first] is not latest.get(second):
            blocks.append(Block((first, second), []))
            latest[first] = latest[second] = blocks[-1]
        latest[first].ops.extend([*waiting.pop(first, ()), *waiting.pop(second, ()), op])
    alone = [wire for wire in waiting if wire not in latest]
    for wire in waiting.keys() & latest.keys():
        latest[wire].ops.extend(waiting[wire])
    for at in range(0, len(alone), 2):
        first, second, *_ = *alone[at : at + 2], (alone[at] + 1) % n_wires
        own = [op for wire in alone[at : at + 2] for op in waiting[wire]]
        blocks.append(Block((first, second), own))
    return [part for block in blocks for part in _split(block, most_data_gates)]


def _split(block: Block, most_data_gates: int) -> Iterator[Block]:
    part, n_shared, n_data = Block(block.wires, []), 0, 0
    for op in block.ops:
        if (n_data == most_data_gates) if op.reads_data else (n_shared == _MOST_SHARED_GATES):
            yield part
            part, n_shared, n_data = Block(block.wires, []), 0, 0
        part.ops.append(op)
        n_shared, n_data = (0, n_data + 1) if op.reads_data else (n_shared + 1, n_data)
    yield part
