"""Start states and their mixers, each as gates and in the form that a whole register runs."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike

from qjax._checks import check_count
from qjax.circuits import Angle, Gate
from qjax.simulator._internal import MixerSteps

from ._inputs import as_bits, as_floats


@dataclass(frozen=True)
class Transverse:
    """The usual QAOA, and the default: start in |+>, and mix by exp(-iβ ΣX)."""

    def check_width(self, n_qubits: int) -> None:
        """Any number of qubits will do."""

    def start_gates(self, n_qubits: int) -> list[Gate]:
        """The gates that make the start state from |0...0>."""
        return [Gate("h", qubit) for qubit in range(n_qubits)]

    def layer_gates(self, n_qubits: int, beta: Angle | float) -> list[Gate]:
        """The gates of one mixer."""
        return [Gate("rx", qubit, 2 * beta) for qubit in range(n_qubits)]


@dataclass(frozen=True, init=False)
class WarmStart:
    """Start in a product state, and mix by the Hamiltonian that has it on top.

    Qubit q starts in RY(θ_q)|0>, and the mixer is exp(-iβ Σ (sin θ_q X_q + cos θ_q Z_q)), after
    Egger, Mareček and Woerner (arXiv:2009.10095). Probabilities of 1/2 give the usual QAOA.

    Args:
        probabilities: (m,), the chance that each bit starts as 1. A bit at exactly 0 or 1 stays
            there, so clip a known solution to a range such as 0.25 to 0.75.

    >>> mixer = qjax.qaoa.WarmStart([0.25, 1])
    >>> qjax.qaoa.probabilities(qjax.qaoa.Ising([[0, 1], [0, 0]]), [0], [0.3], mixer=mixer).round(2)
    Array([0.  , 0.75, 0.  , 0.25], dtype=float32)
    """

    probabilities: tuple[float, ...]

    def __init__(self, probabilities: ArrayLike) -> None:
        values = as_floats("probabilities", probabilities)
        if values.ndim != 1 or not ((values >= 0) & (values <= 1)).all():
            raise ValueError("`probabilities` must hold one number from 0 to 1 for each qubit.")
        vars(self).update(probabilities=tuple(values.tolist()))

    @property
    def _tilts(self) -> np.ndarray:
        return 2 * np.arcsin(np.sqrt(self.probabilities))

    def check_width(self, n_qubits: int) -> None:
        """Refuse a problem of another size."""
        if (count := len(self.probabilities)) != n_qubits:
            raise ValueError(f"The mixer has {count} probabilities, for {n_qubits} qubits.")

    def start_gates(self, n_qubits: int) -> list[Gate]:
        """The gates that make the start state from |0...0>."""
        return [Gate("ry", qubit, tilt) for qubit, tilt in enumerate(self._tilts)]

    def layer_gates(self, n_qubits: int, beta: Angle | float) -> list[Gate]:
        """The gates of one mixer."""
        return [
            Gate(name, qubit, angle)
            for qubit, tilt in enumerate(self._tilts)
            for name, angle in (("ry", -tilt), ("rz", 2 * beta), ("ry", tilt))
        ]

    def on_register(self, n_qubits: int) -> RegisterMixer:
        """The same start state and mixer, as the tables that the simulator reads."""
        cos, sin = np.cos(self._tilts), np.sin(self._tilts)
        steps = MixerSteps(
            _masks(np.arange(n_qubits)[:, None], n_qubits), np.c_[cos, -cos], np.c_[sin, sin]
        )
        ones = np.array(self.probabilities)
        return RegisterMixer(np.sqrt(np.c_[1 - ones, ones]), np.ones(n_qubits + 1), steps)


@dataclass(frozen=True, init=False)
class XYRing:
    """Keep the number of ones fixed: mix by exp(-iβ (XX + YY) / 2) on neighbours in a ring.

    A mixer turns the pairs (0, 1), (2, 3), ..., then (1, 2), (3, 4), ..., and then (m - 1, 0).

    Args:
        start: a number of ones, for the even superposition of all such bit strings (a Dicke
            state); or the (m,) bits of one basis state, which is far cheaper to prepare.

    >>> problem, mixer = qjax.qaoa.Ising([[0, 1], [0, 0]]), qjax.qaoa.XYRing([1, 0])
    >>> qjax.qaoa.probabilities(problem, [0], [np.pi / 6], mixer=mixer).round(2)
    Array([0.  , 0.25, 0.75, 0.  ], dtype=float32)
    """

    start: int | tuple[int, ...]

    def __init__(self, start: ArrayLike) -> None:
        if np.ndim(start) == 0:
            vars(self).update(start=check_count("start", start, 0))
        else:
            bits = np.asarray(start)
            vars(self).update(start=tuple(as_bits(bits, bits.size, "start").ravel().tolist()))

    @property
    def weight(self) -> int:
        """The number of ones in every outcome."""
        return self.start if isinstance(self.start, int) else sum(self.start)

    def check_width(self, n_qubits: int) -> None:
        """Refuse a problem of another size."""
        if isinstance(self.start, tuple) and len(self.start) != n_qubits:
            raise ValueError(
                f"The mixer starts from {len(self.start)} bits, for {n_qubits} qubits."
            )
        if self.weight > n_qubits:
            raise ValueError(f"The mixer asks for {self.weight} ones among {n_qubits} qubits.")

    def start_gates(self, n_qubits: int) -> list[Gate]:
        """The gates that make the start state from |0...0>."""
        if isinstance(self.start, int):
            return _dicke_gates(n_qubits, self.start)
        return [Gate("x", qubit) for qubit, bit in enumerate(self.start) if bit]

    def layer_gates(self, n_qubits: int, beta: Angle | float) -> list[Gate]:
        """The gates of one mixer."""
        return [Gate(name, pair, beta) for pair in _ring(n_qubits) for name in ("rxx", "ryy")]

    def on_register(self, n_qubits: int) -> RegisterMixer:
        """The same start state and mixer, as the tables that the simulator reads."""
        masks = _masks(np.array(_ring(n_qubits), int).reshape(-1, 2), n_qubits)
        # (XX + YY) / 2 exchanges 01 and 10, and gives zero on 00 and 11.
        steps = MixerSteps(masks, np.zeros((len(masks), 2)), np.tile([0.0, 1.0], (len(masks), 1)))
        by_weight = np.eye(n_qubits + 1)[self.weight]
        if isinstance(self.start, tuple):
            return RegisterMixer(np.eye(2)[list(self.start)], by_weight, steps)
        norm = math.sqrt(math.comb(n_qubits, self.weight))
        return RegisterMixer(np.ones((n_qubits, 2)), by_weight / norm, steps)


Mixer = Transverse | WarmStart | XYRing


class RegisterMixer(NamedTuple):
    """A mixer as arrays, so that mixers of one size share a compiled program."""

    by_bit: np.ndarray  # (qubits, 2): a start amplitude has a factor for each of its bits,
    by_weight: np.ndarray  # (qubits + 1,): and one for its number of ones
    steps: MixerSteps

    def start(self) -> Array:
        product = reduce(jnp.kron, list(jnp.asarray(self.by_bit)))
        ones = lax.population_count(lax.iota(jnp.int32, len(product)))
        return product * jnp.asarray(self.by_weight)[ones]


def as_mixer(mixer: Mixer | None, n_qubits: int) -> Mixer:
    mixer = Transverse() if mixer is None else mixer
    if not isinstance(mixer, Mixer):
        raise TypeError(f"`mixer` must be a WarmStart, an XYRing or None, got {mixer!r}.")
    mixer.check_width(n_qubits)
    return mixer


def _masks(qubits: np.ndarray, n_qubits: int) -> np.ndarray:
    """For each row of qubits, the index that has just their bits set."""
    return np.sum(1 << (n_qubits - 1 - qubits), axis=1).astype(np.int32)


def _ring(n_qubits: int) -> list[tuple[int, int]]:
    firsts = [*range(0, n_qubits - 1, 2), *range(1, n_qubits - 1, 2)]
    closing = [(n_qubits - 1, 0)] if n_qubits > 2 else []
    return [(first, first + 1) for first in firsts] + closing


def _dicke_gates(n_qubits: int, weight: int) -> list[Gate]:
    """The construction of Bärtschi and Eidenbenz (arXiv:1904.07358).

    The ones start at the end. With j ones among the first `size` qubits, the last of these keeps
    its one with probability j / size, and else hands it to the zero before the run of ones.
    """
    gates = [Gate("x", qubit) for qubit in range(n_qubits - weight, n_qubits)]
    for size in range(n_qubits, 1, -1):
        last = size - 1
        for ones in range(1, min(weight, last) + 1):
            zero, angle = last - ones, 2 * math.acos(math.sqrt(ones / size))
            turn = [Gate("cry", (last, zero), angle)]
            if ones > 1:  # the run must also begin just after `zero`: RY with two controls
                turn = [
                    Gate("cry", (last, zero), angle / 2),
                    Gate("cx", (zero + 1, zero)),
                    Gate("cry", (last, zero), -angle / 2),
                    Gate("cx", (zero + 1, zero)),
                ]
            gates += [Gate("cx", (zero, last)), *turn, Gate("cx", (zero, last))]
    return gates
