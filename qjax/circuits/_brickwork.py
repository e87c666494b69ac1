"""The data re-uploading brickwork circuit."""

from functools import lru_cache

from qjax._checks import check_choice, check_count

from ._angles import column, parameter, scale
from ._circuit import Circuit
from ._gates import Gate

_TURN = Circuit(1, [Gate("ry", 0, parameter(0)), Gate("rz", 0, parameter(1))])


def _between_turns(*entanglers: Gate) -> Circuit:
    turns = Circuit(2).then(_TURN, [0]).then(_TURN, [1])
    return turns.then(Circuit(2, entanglers)).then(turns)


BLOCKS = {
    "cz": _between_turns(Gate("cz", (0, 1))),
    "cx": _between_turns(Gate("cx", (0, 1))),
    "rzz": _between_turns(Gate("rzz", (0, 1), parameter(0))),
    "heisenberg": _between_turns(
        *(Gate(name, (0, 1), parameter(i)) for i, name in enumerate(("rxx", "ryy", "rzz")))
    ),
    "none": _between_turns(),
}


@lru_cache(maxsize=16, typed=True)
def brickwork(
    n_qubits: int,
    depth: int,
    *,
    n_features: int | None = None,
    ring: bool = True,
    block: str | Circuit = "cz",
) -> Circuit:
    """`depth` layers, each RY(scale * column) on every qubit and then `block` on pairs.

    Layers pair (0, 1), (2, 3), ... and (1, 2), (3, 4), ... in turn; a `ring` with an even number
    of qubits closes the second kind with (n - 1, 0). A qubit with no partner gets RY and RZ.

    Args:
        n_qubits: the width.
        depth: the number of layers.
        n_features: the data's columns, by default one for each qubit. Fewer repeat. More are
            packed: qubit q takes columns q, q + n, ... with RY and RZ in turn. 0 leaves the
            encoding out, for quantum data.
        ring: whether the last qubit is paired with the first.
        block: a two-qubit `Circuit`, or the name of an entangler between trainable RY and RZ
            gates: "cz", "cx", "rzz", "heisenberg" or "none".

    Returns:
        The circuit.

    >>> qjax.brickwork(n_qubits=8, depth=3)
    Circuit(8 qubits, 132 gates, 96 parameters, 24 scales, 8 columns)
    """
    n_qubits, depth = check_count("n_qubits", n_qubits), check_count("depth", depth, 0)
    n_features = n_qubits if n_features is None else check_count("n_features", n_features, 0)
    if not isinstance(block, Circuit):
        check_choice("block", block, BLOCKS)
        block = BLOCKS[block]
    if block.n_qubits != 2:
        raise ValueError(f"`block` must act on 2 qubits, got {block.n_qubits}.")

    gates: list[Gate] = []
    n_parameters = n_scales = 0
    for layer in range(depth):
        for slot in range(max(n_qubits, n_features) if n_features else 0):
            pack, qubit = divmod(slot, n_qubits)
            angle = scale(n_scales) * column(slot % n_features)
            gates.append(Gate("rz" if pack % 2 else "ry", qubit, angle))
            n_scales += 1
        for wires in _bricks(n_qubits, layer, ring):
            brick = block if len(wires) == 2 else _TURN
            gates += brick.placed(wires, n_parameters, n_scales)
            n_parameters += brick.n_parameters
            n_scales += brick.n_scales
    return Circuit(n_qubits, gates, n_features, n_parameters, n_scales)


def _bricks(n_qubits: int, layer: int, ring: bool) -> list[tuple[int, ...]]:
    closed = ring and n_qubits % 2 == 0
    firsts = range(layer % 2, n_qubits if closed else n_qubits - 1, 2)
    pairs = [(first, (first + 1) % n_qubits) for first in firsts]
    alone = set(range(n_qubits)).difference(*pairs)
    return [*pairs, *((qubit,) for qubit in sorted(alone))]
