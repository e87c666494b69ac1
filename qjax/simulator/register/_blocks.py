"""A gate list as a sequence of two-wire blocks, diagonal layers and permutations."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from qjax.circuits import Angle

from .._elementary import Op

# Every block is padded to the longest, so long ones are split.
_MOST_SHARED_GATES, _MOST_DATA_GATES = 24, 4
# An entry of a block's 8 x 8 matrix takes about twice as long as one of the state.
_WORK_OF_A_MATRIX = 2 * 64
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


class Permutation(NamedTuple):
    """CXs and SWAPs. They only move amplitudes, as every step does first, and so take no time."""

    ops: list[Op]

    @property
    def cxs(self) -> Iterator[tuple[int, ...]]:
        for op in self.ops:
            yield from [op.wires] if op.name == "cx" else [op.wires, op.wires[::-1], op.wires]


Step = Block | DiagonalLayer | Permutation


def as_steps(ops: list[Op], n_wires: int) -> list[Step]:
    """The plan with the least work, among those that differ in two choices.

    Permutations are free, but the gates on either side of one cannot share a block. And a block
    with more gates that read the data saves passes over the state, but all blocks are padded to it.
    """
    permuting: list[Step] = []
    for permutes, stage in _stages(ops, lambda op: op.name in ("cx", "swap")):
        permuting += [Permutation(stage)] if permutes else _blocks_and_layers(stage, n_wires)
    plans = (
        _all_split(steps, most)
        for steps in (_blocks_and_layers(ops, n_wires), permuting)
        for most in range(1, _MOST_DATA_GATES + 1)
    )
    return min(plans, key=lambda steps: _work(steps, n_wires))


def passes(steps: Sequence[Step]) -> int:
    """Over the state. A diagonal layer takes as long as three blocks."""
    return sum({Block: 1, DiagonalLayer: 3, Permutation: 0}[type(step)] for step in steps)


def _work(steps: list[Step], n_wires: int) -> int:
    """In entries of the state, for each sample."""
    blocks = [step for step in steps if isinstance(step, Block)]
    longest = max((sum(op.reads_data for op in block.ops) for block in blocks), default=0)
    matrices = len(blocks) * max(2 * longest - 1, 1)
    return passes(steps) * (2 << n_wires) + _WORK_OF_A_MATRIX * matrices


def _all_split(steps: Sequence[Step], most_data_gates: int) -> list[Step]:
    parts: list[Step] = []
    for step in steps:
        parts += _split(step, most_data_gates) if isinstance(step, Block) else [step]
    return parts


def _blocks_and_layers(ops: list[Op], n_wires: int) -> Sequence[Step]:
    """Blocks, and a diagonal layer wherever it stands for more of them than there are wires."""
    steps: list[Step] = []
    waiting: list[Op] = []
    for diagonal, stage in _stages(ops, lambda op: op.is_z_rotation or op.name == "cz"):
        pairs = {frozenset(op.wires) for op in stage if len(op.wires) == 2}
        if diagonal and len(pairs) > n_wires and len(stage) << n_wires <= _MOST_SIGNS:
            layer = DiagonalLayer([turn for op in stage for turn in _as_z_rotations(op)])
            steps += [*_whole_blocks(waiting, n_wires), layer]
            waiting = []
        else:
            waiting += stage
    return [*steps, *_whole_blocks(waiting if steps else ops, n_wires)]


def _stages(ops: list[Op], belongs: Callable[[Op], bool]) -> Iterator[tuple[bool, list[Op]]]:
    """Stages of gates that belong and of others in turn, with each gate as early as it can be."""
    reached: dict[int, int] = {}
    numbered = []
    for op in ops:
        stage = max(reached.get(wire, 0) for wire in op.wires)
        stage += stage % 2 != belongs(op)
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


def as_blocks(ops: list[Op], n_wires: int) -> list[Block]:
    whole = _whole_blocks(ops, n_wires)
    return [part for block in whole for part in _split(block, _MOST_DATA_GATES)]


def _whole_blocks(ops: list[Op], n_wires: int) -> list[Block]:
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
    return blocks


def _split(block: Block, most_data_gates: int) -> Iterator[Block]:
    part, n_shared, n_data = Block(block.wires, []), 0, 0
    for op in block.ops:
        if (n_data == most_data_gates) if op.reads_data else (n_shared == _MOST_SHARED_GATES):
            yield part
            part, n_shared, n_data = Block(block.wires, []), 0, 0
        part.ops.append(op)
        n_shared, n_data = (0, n_data + 1) if op.reads_data else (n_shared + 1, n_data)
    yield part
