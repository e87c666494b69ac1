"""The orders of a state's rows, and the shuffles from one to the next."""

from collections.abc import Sequence

import numpy as np

from .._tensors import Shuffle

Wires = tuple[int, ...]


def bit_orders(groups: Sequence[Wires], n_wires: int) -> np.ndarray:
    """For each group of wires, the order of a row's bits that ends with the part's and theirs.

    Bit 0 tells the real part from the imaginary one, and bit 1 + w is wire w's. An empty group
    gives that plain order.
    """
    orders = []
    for wires in groups:
        last = [0, *(1 + wire for wire in wires or range(n_wires))]
        orders.append([bit for bit in range(1 + n_wires) if bit not in last] + last)
    return np.array(orders)


def tour(groups: Sequence[Wires], n_wires: int, cxs: Sequence[Sequence[Wires]] = ()) -> Shuffle:
    """The shuffles from the plain order through that of each group, and back.

    `cxs` gives each shuffle the controls and targets of the CXs that it also applies.
    """
    orders = bit_orders([(), *groups, ()], n_wires)
    strides = 1 << (n_wires - np.argsort(orders, axis=1))  # of each bit, in each order
    before, after = strides[:-1].copy(), strides[1:].copy()
    for number, pairs in enumerate(cxs):
        # To set a control's bit on one side of a CX is to flip the target's too on the other.
        for own, in_turn in ((before[number], pairs), (after[number], reversed(pairs))):
            for control, target in in_turn:
                own[1 + control] ^= own[1 + target]
    sources = np.take_along_axis(before, orders[1:], axis=1)
    return Shuffle.of_strides(sources, np.take_along_axis(after, orders[:-1], axis=1), 2)
