"""Choosing a line of coupled qubits by a device's error rates."""

import heapq
import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from qiskit.circuit import Gate
from qiskit.transpiler import InstructionProperties, Target

from qjax._checks import check_count

_PATHS_KEPT = 2000


def best_line(target: Target, length: int, *, gates_per_link: float = 1.0) -> list[int]:
    """The line on which the two-qubit gates and the readout are likeliest all to succeed.

    A beam search: exact while the device has at most 2,000 lines of each length.

    Args:
        target: a backend's `target`.
        length: the qubits in the line.
        gates_per_link: how many two-qubit gates each link will carry.

    Returns:
        `length` qubits, each coupled to the next.
    """
    for line in islice(_best_lines(target, gates_per_link), check_count("length", length)):
        if len(line) == length:
            return line
    raise ValueError(
        f"Found no line of {length} working, coupled qubits on this device. "
        "Use fewer qubits (a smaller coreset), or a larger device."
    )


def longest_line(target: Target, most: int) -> int:
    return len(list(islice(_best_lines(target, 1.0), most)))


def _best_lines(target: Target, gates_per_link: float) -> Iterator[list[int]]:
    """The best line of one qubit, then of two, and so on while there is one."""
    links: dict[int, dict[int, float]] = defaultdict(dict)
    for name in target.operation_names:
        operation = target.operation_from_name(name)
        if not (isinstance(operation, Gate) and operation.num_qubits == 2):
            continue
        for pair, properties in target[name].items():
            if pair is None:  # every pair is coupled, with no rates to choose by
                lengths = range(1, 1 + (target.num_qubits or sys.maxsize))
                yield from (list(range(length)) for length in lengths)
                return
            loss = min(_loss(properties), links[pair[0]].get(pair[1], math.inf))
            links[pair[0]][pair[1]] = links[pair[1]][pair[0]] = loss
    readout = [_loss(target["measure"].get((qubit,))) for qubit in range(target.num_qubits)]
    paths = [(loss, [qubit]) for qubit, loss in enumerate(readout) if loss < math.inf]
    while paths:
        yield min(paths)[1]
        longer = (
            (loss + gates_per_link * link + readout[qubit], [*path, qubit])
            for loss, path in paths
            for qubit, link in links[path[-1]].items()
            if qubit not in path and link + readout[qubit] < math.inf
        )
        paths = heapq.nsmallest(_PATHS_KEPT, longer)


def _loss(properties: InstructionProperties | None) -> float:
    error = getattr(properties, "error", None) or 0.0
    return -math.log1p(-error) if error < 1 else math.inf
