"""Choosing a line of coupled qubits by a device's error rates."""

import heapq
import math
from collections import defaultdict
from typing import Any

from qiskit.circuit import Gate
from qiskit.transpiler import Target

from qjax._checks import check_count

_PATHS_KEPT = 2000


def best_line(target: Target, length: int, *, gates_per_link: float = 1.0) -> list[int]:
    """The line on which the two-qubit gates and the readout are likeliest all to succeed.

    A beam search: exact while the device has at most 2,000 lines of each length.
    """
    links: dict[int, dict[int, float]] = defaultdict(dict)
    for name in target.operation_names:
        operation = target.operation_from_name(name)
        if not (isinstance(operation, Gate) and operation.num_qubits == 2):
            continue
        for pair, properties in target[name].items():
            if pair is None:  # every pair is coupled, with no rates to choose by
                return list(range(length))
            loss = min(_loss(properties), links[pair[0]].get(pair[1], math.inf))
            links[pair[0]][pair[1]] = links[pair[1]][pair[0]] = loss
    readout = [_loss(target["measure"].get((qubit,))) for qubit in range(target.num_qubits)]
    paths = [(loss, [qubit]) for qubit, loss in enumerate(readout)]
    for _ in range(check_count("length", length) - 1):
        longer = (
            (loss + gates_per_link * link + readout[qubit], [*path, qubit])
            for loss, path in paths
            for qubit, link in links[path[-1]].items()
            if qubit not in path and link < math.inf
        )
        paths = heapq.nsmallest(_PATHS_KEPT, longer)
    if not paths:
        raise ValueError(
            f"Found no line of {length} working, coupled qubits on this device. "
            "Use fewer qubits (a smaller coreset), or a larger device."
        )
    return min(paths)[1]


def _loss(properties: Any) -> float:
    error = getattr(properties, "error", None) or 0.0
    return -math.log1p(-error) if error < 1 else math.inf
