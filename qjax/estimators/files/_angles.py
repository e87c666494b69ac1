"""An angle as a flat list of steps, so that no depth of expression meets a recursion limit.

A step is a leaf, such as ["column", 3], or an operation on earlier steps, such as ["+", 0, 1].
The last step is the angle.
"""

from typing import Any

from qjax.circuits import Angle


def steps_of(angle: Angle) -> list[list[Any]]:
    steps: list[list[Any]] = []
    place: dict[int, int] = {}  # by identity, so that a shared operand is written once
    pending = [angle]
    while pending:
        node = pending.pop()
        if id(node) in place:
            continue
        operands = [argument for argument in node.args if isinstance(argument, Angle)]
        if unwritten := [operand for operand in operands if id(operand) not in place]:
            pending += [node, *reversed(unwritten)]
        else:
            place[id(node)] = len(steps)
            steps.append([node.op, *([place[id(operand)] for operand in operands] or node.args)])
    return steps


def angle_of(steps: list[list[Any]]) -> Angle:
    nodes: list[Angle] = []
    for operation, *arguments in steps:
        is_leaf = operation in ("constant", "parameter", "scale", "column")
        nodes.append(
            Angle(operation, tuple(arguments if is_leaf else (nodes[at] for at in arguments)))
        )
    return nodes[-1]
