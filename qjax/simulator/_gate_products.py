"""The matrices of many runs of gates, by two scans whose size does not depend on the gates.

Every gate is A + cos(φ) B + sin(φ) C, for three constant real matrices. Gates that do not read
the data are multiplied once; only the others are multiplied for each sample.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from qjax._numerics import cos_sin, einsum, matmul, real_dtype, wrapped
from qjax.circuits import GATES, Params
from qjax.circuits._internal import pauli_matrix

from ._angle_table import NO_ANGLE, AngleTable
from ._density import pauli_derivative, pauli_stack
from ._elementary import NOISE, Op
from ._indexing import take
from ._scan import scan
from ._tensors import mix

# Two maps that are no gates: trace a wire out and start it again in |0>; and twice <0|ρ|0>.
RESET, POSTSELECT = "reset", "postselect"
_CHANNELS = {
    RESET: np.outer([1, 0, 0, 1], [1, 0, 0, 0]),
    POSTSELECT: np.outer([1, 0, 0, 0], [1, 0, 0, 1]),
}


@dataclass(frozen=True)
class Form:
    """How gates are written as real matrices."""

    side: int
    rate: float  # φ for each radian of a gate's angle
    parts: Callable[[str, tuple[int, ...]], np.ndarray]  # A, B and C of a name on wires


def on_two_wires(matrix: np.ndarray, places: tuple[int, ...]) -> np.ndarray:
    """A gate on `places`, among wires 0 and 1, as a 4 x 4 matrix."""
    full = matrix if len(places) == 2 else np.kron(matrix, np.eye(2))
    order = [0, 2, 1, 3] if places[0] else [0, 1, 2, 3]
    return full[np.ix_(order, order)]


def real_form(matrix: np.ndarray) -> np.ndarray:
    """A complex matrix as it acts on real parts followed by imaginary ones."""
    return np.kron(np.eye(2), matrix.real) + np.kron([[0, -1], [1, 0]], matrix.imag)


def _amplitude_parts(name: str, place: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    matrix = real_form(place(GATES[name].operator if name in GATES else -1j * pauli_matrix(name)))
    zero = np.zeros_like(matrix)
    return np.array([matrix, zero, zero] if name in GATES else [zero, np.eye(len(zero)), matrix])


@cache
def _pauli_parts(name: str, wires: tuple[int, ...]) -> np.ndarray:
    zero = np.zeros((4, 4))
    if name in GATES:
        paulis, gate = pauli_stack(1), GATES[name].operator
        transfer = np.einsum("pab,qba->pq", paulis, gate @ paulis @ gate.conj().T).real / 2
        return np.array([transfer, zero, zero])
    if name in (NOISE, *_CHANNELS):
        return np.array([_CHANNELS.get(name, zero), zero, zero])
    turn = pauli_derivative(name)
    return np.array([np.eye(4) + turn @ turn, -turn @ turn, turn])


ONE_WIRE_PAULIS = Form(4, 1.0, _pauli_parts)
ONE_WIRE_AMPLITUDES = Form(4, 0.5, cache(lambda name, _: _amplitude_parts(name, np.asarray)))
TWO_WIRE_AMPLITUDES = Form(
    8, 0.5, cache(lambda name, wires: _amplitude_parts(name, lambda m: on_two_wires(m, wires)))
)


class _Fixed(NamedTuple):
    """A gate with everything known."""

    name: str
    wires: tuple[int, ...]
    phase: float


class _Kind(NamedTuple):
    """A gate whose angle is not known, with the fixed ones around it, multiplied on the host."""

    before: tuple[_Fixed, ...] = ()
    name: str = ""  # none, where there are only fixed gates
    wires: tuple[int, ...] = ()
    after: tuple[_Fixed, ...] = ()


_Factor = tuple[_Kind, Op | None]


def _factors(run: Sequence[Op], form: Form) -> list[_Factor]:
    factors: list[_Factor] = []
    fixed: list[_Fixed] = []
    for op in run:
        wires = op.wires if form is TWO_WIRE_AMPLITUDES else ()
        if op.name == NOISE:  # its matrix comes from the parameters, and so stands alone
            factors += [(_Kind(tuple(fixed)), None)] * bool(fixed) + [(_Kind(name=NOISE), None)]
            fixed = []
        elif op.angle is None or op.angle.op == "constant":
            phase = op.angle.args[0] * op.weight * form.rate if op.angle else 0.0
            fixed.append(_Fixed(op.name, wires, phase))
        else:
            factors.append((_Kind(tuple(fixed), op.name, wires), op))
            fixed = []
    if fixed and factors and factors[-1][1]:
        return [*factors[:-1], (factors[-1][0]._replace(after=tuple(fixed)), factors[-1][1])]
    return factors + [(_Kind(tuple(fixed)), None)] * bool(fixed)


def _parts(kind: _Kind, form: Form) -> np.ndarray:
    def product(gates: tuple[_Fixed, ...]) -> np.ndarray:
        matrix = np.eye(form.side)
        for name, wires, phase in gates:
            a, b, c = form.parts(name, wires)
            matrix = (a + math.cos(phase) * b + math.sin(phase) * c) @ matrix
        return matrix

    if not kind.name:
        return np.array([product(kind.before), *np.zeros((2, form.side, form.side))])
    return product(kind.after) @ form.parts(kind.name, kind.wires) @ product(kind.before)


class GateProducts:
    """The product of each of `runs`, whose first gate acts first.

    In a two-wire form, the gates' wires are 0 and 1. A rotation's name with no angle stands for
    that gate's generator.
    """

    def __init__(self, runs: Sequence[Sequence[Op]], form: Form) -> None:
        self._kinds = {_Kind(): 0}  # the identity, as padding
        self._form, self._count = form, len(runs)
        turns: list[list[_Factor]] = [[] for _ in runs]  # the gates that read the data
        stretches: dict[int, list[_Factor]] = {}  # the others, by their place in `_stretch_at`
        for index, run in enumerate(runs):
            for kind, op in _factors(run, form):
                if op and op.reads_data:
                    turns[index].append((kind, op))
                else:
                    place = len(turns[index]) * len(runs) + index
                    stretches.setdefault(place, []).append((kind, op))
        self._stretch_at = np.zeros((1 + max(map(len, turns)), len(runs)), int)
        self._stretch_at.flat[list(stretches)] = 1 + np.arange(len(stretches))
        self._shared = self._table([[(_Kind(), None)], *stretches.values()])
        self._varying = self._table(turns)

    def _table(self, runs: list[list[_Factor]]) -> tuple[np.ndarray, np.ndarray, AngleTable]:
        """Each factor's kind, rate and angle, as (place in its run, run)."""
        kinds = np.zeros((max(map(len, runs)), len(runs)), np.int32)
        rates, angles = np.zeros(kinds.shape), {}
        for index, run in enumerate(runs):
            for at, (kind, op) in enumerate(run):
                kinds[at, index] = self._kinds.setdefault(kind, len(self._kinds))
                if op and op.angle:
                    rates[at, index] = op.weight * self._form.rate
                    angles[at * len(runs) + index] = op.angle
        return kinds, rates, AngleTable([angles.get(at, NO_ANGLE) for at in range(kinds.size)])

    def shared(self, params: Params) -> Array:
        """The part that all samples share: A, B and C for each gate that reads the data.

        They include the gates between. If none reads the data, this is the products themselves.
        """
        side = self._form.side
        parts = jnp.asarray(
            np.array([_parts(kind, self._form) for kind in self._kinds], real_dtype())
        )
        if noise := self._kinds.get(_Kind(name=NOISE)):
            parts = parts.at[noise, 0].set(params["channel"])
        kinds, rates, angles = self._shared
        phases = angles(params).reshape(*kinds.shape, 1, 1) * rates[..., None, None].astype(
            parts.dtype
        )

        def multiply(product: Array, gate: tuple) -> tuple[Array, None]:
            own, phase = parts[gate[0]], gate[1]
            return matmul(own[:, 0] + phase[0] * own[:, 1] + phase[1] * own[:, 2], product), None

        start = jnp.broadcast_to(parts[0, 0], (kinds.shape[1], side, side))
        turned = jnp.stack([jnp.cos(phases), jnp.sin(phases)], axis=1)
        products = lax.scan(multiply, start, (kinds, turned))[0]
        between = take(products, self._stretch_at.ravel()).reshape(-1, self._count, 1, side, side)
        if len(between) == 1:
            return between[0, :, 0]
        triples = matmul(between[1:], parts[self._varying[0]])
        return jnp.concatenate([matmul(triples[:1], between[:1]), triples[1:]])

    def for_samples(self, shared: Array, params: Params, columns: Array) -> Array:
        """(runs, side, side, samples), from `shared` and the data as (features, samples)."""
        kinds, rates, angles = self._varying
        if not kinds.size:
            return jnp.broadcast_to(shared[..., None], (*shared.shape, columns.shape[1]))
        phases = angles(params, columns).reshape(*kinds.shape, -1)
        gates = _combined(shared, cos_sin(wrapped(phases * rates[..., None].astype(shared.dtype))))
        if len(gates) == 1:
            return gates[0]
        return scan(lambda product, gate: (mix(gate, product), None), gates[0], gates[1:])[0]


@jax.custom_jvp
def _combined(triples: Array, cos_sin: tuple[Array, Array]) -> Array:
    """A + cos B + sin C for each sample, by additions; its transpose is by matrix products."""
    a, b, c = jnp.moveaxis(triples, 2, 0)[..., None]
    cos, sin = (part[:, :, None, None] for part in cos_sin)
    return a + cos * b + sin * c


@_combined.defjvp
def _combined_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    (triples, (cos, sin)), (d_triples, (d_cos, d_sin)) = primals, tangents
    product = partial(einsum, "tgkab,tgks->tgabs")
    change = product(d_triples, jnp.stack([jnp.ones_like(cos), cos, sin], 2))
    return _combined(*primals), change + product(triples[:, :, 1:], jnp.stack([d_cos, d_sin], 2))


class RunsOfGates:
    """A part of a route that starts from the products of `_runs`, written in `_form`.

    They are tabulated only when first needed, since most routes are asked only for their cost.
    """

    _runs: Sequence[Sequence[Op]]
    _form: Form

    @property
    def floats_for_products(self) -> int:
        """How many numbers the products take for each sample."""
        longest = max(sum(op.reads_data for op in run) for run in self._runs)
        return len(self._runs) * self._form.side**2 * max(2 * longest - 1, 1)

    @cached_property
    def _products(self) -> GateProducts:
        return GateProducts(self._runs, self._form)

    def shared(self, params: Params) -> Array:
        return self._products.shared(params)
