"""Rotations about Pauli words, as qjax's gates."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from qjax.circuits import GATES, Angle, Gate

Word = Mapping[int, str]  # "X", "Y" or "Z" for each wire that it acts on

# The gates before and after a rotation about Z that make it one about X or Y.
BASIS_CHANGES = {"X": ("h", "h"), "Y": ("sx", "sxdg")}


def pauli_rotation(word: Word, angle: Angle) -> Iterator[Gate]:
    """exp(-i angle word / 2), as one gate where qjax has it. The empty word is only a phase."""
    if not word:
        return
    wires = sorted(word, key=word.__getitem__, reverse=True)  # so that XZ is RZX
    if (name := "r" + "".join(word[wire] for wire in wires).lower()) in GATES:
        yield Gate(name, wires, angle)
        return
    changes = {wire: BASIS_CHANGES[word[wire]] for wire in word if word[wire] != "Z"}
    *gathered, last = word
    ladder = [Gate("cx", pair) for pair in pairwise(gathered)]
    yield from (Gate(before, wire) for wire, (before, _) in changes.items())
    yield from (*ladder, Gate("rzz", (gathered[-1], last), angle), *reversed(ladder))
    yield from (Gate(after, wire) for wire, (_, after) in changes.items())


def all_commute(words: Iterable[Word]) -> bool:
    """Two words commute if their letters differ on an even number of the wires that they share."""
    holders: dict[tuple[int, str], list[int]] = defaultdict(list)
    for index, word in enumerate(words):
        clashes = Counter(
            earlier
            for wire, letter in word.items()
            for other in "XYZ".replace(letter, "")
            for earlier in holders[wire, other]
        )
        if any(count % 2 for count in clashes.values()):
            return False
        for place in word.items():
            holders[place].append(index)
    return True
