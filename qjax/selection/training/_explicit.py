"""The explicit model: an observable's expectation, trained on a loss over the samples."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike

from qjax._checks import as_real, check_count, check_key, check_wires
from qjax._numerics import as_working, matmul
from qjax._programs import program
from qjax._progress import progress_bar
from qjax._static import Static
from qjax.circuits import Circuit, Gate, Params
from qjax.circuits._internal import TO_Z, check_circuit
from qjax.kernels._internal import count_rows
from qjax.simulator import States
from qjax.simulator._internal import (
    Subsystems,
    as_rows,
    check_angles,
    expectation_cost,
    on_padded_rows,
    pauli_expectations,
)

from ._descent import Descent, Run, as_optimizer, descend

Observable = str | Mapping[str, float]
_LONGEST_MEASURED_WORD = 3


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class ExplicitFit:
    """A trained explicit model.

    Attributes:
        circuit: the circuit.
        observable: the coefficient of each Pauli word.
        params: the trained "angles" and "scales".
        history: (steps,), the loss before each step.
    """

    circuit: Circuit
    observable: dict[str, float]
    params: Params
    history: np.ndarray = field(repr=False)

    def predict(self, x: ArrayLike | States) -> Array:
        """The observable's expectations, (N,), for `x` of shape (N, columns) or `States`."""
        return expectation(self.circuit, self.params, x, self.observable)


def expectation(
    circuit: Circuit, params: Params, x: ArrayLike | States, observable: Observable
) -> Array:
    """Tr[ρ(x) O] for each row, simulating only the cones that O needs.

    Args:
        circuit: the circuit, which starts from |0...0> or from the given states.
        params: its "angles" and "scales".
        x: (N, columns), or `States`.
        observable: a Pauli word such as "Z0" or "X1 Y4", or a dict from words to coefficients.

    Returns:
        The expectations, (N,).

    >>> turn = qjax.Circuit(2, [qjax.Gate("ry", 1, qjax.column(0))])
    >>> qjax.expectation(turn, {}, [[0.0], [np.pi]], {"Z0": 2, "Z0 Z1": 1}).round(4)
    Array([3., 1.], dtype=float32)
    """
    model, coefficients = _parse(circuit, observable)
    rows, params = model.prepare(x), circuit.check_params(params)
    check_angles(circuit, params, x)
    costs = [expectation_cost(*part[:2], own) for part, own in zip(model.parts, rows, strict=True)]
    predict = partial(_predict, model, params, coefficients)
    return on_padded_rows(predict, (params, coefficients), rows, sum(costs[1:], costs[0]))


def train_explicit(
    circuit: Circuit,
    x: ArrayLike | States,
    y: ArrayLike,
    *,
    observable: Observable,
    key: Array,
    start: Params | None = None,
    loss: Callable[[Array, Array], Array] = optax.squared_error,
    optimizer: optax.GradientTransformation | None = None,
    steps: int = 500,
    batch_size: int = 1024,
    progress: bool = True,
) -> ExplicitFit:
    """Minimise the mean of `loss(expectation, y)`.

    Args:
        circuit: the circuit whose angles and scales are trained.
        x: (N, columns), or `States`.
        y: the values to reach, (N,).
        observable: as in `expectation`.
        key: draws the starting angles and any mini-batches.
        start: parameters to start from.
        loss: gives each row's loss, by default the squared error.
        optimizer: any optax optimiser. The default is Adam at 0.01.
        steps: how many steps it takes.
        batch_size: the most rows in a step.
        progress: whether to show a bar on a terminal.

    Returns:
        The trained model.
    """
    check_key(key)
    model, coefficients = _parse(circuit, observable)
    rows, targets = model.prepare(x), as_working(as_real("y", y))
    if targets.shape != (count_rows(rows),):
        raise ValueError(f"`y` must have shape ({count_rows(rows)},), got {targets.shape}.")
    batch = batch_size if check_count("batch_size", batch_size) < len(targets) else None
    descent = Descent(_MeanLoss(model, loss), as_optimizer(optimizer), batch)
    params = circuit.check_params(circuit.init(key) if start is None else start)
    check_angles(circuit, params, x)
    with progress_bar(progress, check_count("steps", steps, 0), "steps") as bar:
        run = Run.begin(descent, params, coefficients, key)
        (run,), (history,) = descend(descent, [run], rows, targets, steps, bar)
    return ExplicitFit(circuit, _as_sum(observable), run.params, history)


@dataclass(frozen=True, eq=False)
class _Words(Static):
    """Pauli words, as entries of `pauli_expectations` on a few circuits."""

    parts: tuple[tuple[Circuit, Subsystems, tuple[int, ...]], ...]

    def prepare(self, x: Any) -> list:
        return [as_rows(circuit, subsystems, x) for circuit, subsystems, _ in self.parts]


@program()
def _predict(model: _Words, params: Params, coefficients: Array, rows: list) -> Array:
    values = [
        pauli_expectations(circuit, subsystems, params, part)[:, np.array(entries)]
        for (circuit, subsystems, entries), part in zip(model.parts, rows, strict=True)
    ]
    return matmul(jax.numpy.concatenate(values, axis=1), coefficients)


@dataclass(frozen=True)
class _MeanLoss:
    model: _Words
    loss: Callable[[Array, Array], Array]

    def __call__(
        self, params: Params, coefficients: Array, rows: list, targets: Array, _: Array
    ) -> Array:
        return self.loss(_predict(self.model, params, coefficients, rows), targets).mean()


def _as_sum(observable: Observable) -> dict[str, float]:
    return {observable: 1.0} if isinstance(observable, str) else dict(observable)


def _parse(circuit: Circuit, observable: Observable) -> tuple[_Words, Array]:
    check_circuit(circuit)
    if not (terms := _as_sum(observable)):
        raise ValueError("`observable` is empty.")
    model, order = _locate(circuit, tuple(terms))
    return model, as_working(as_real("observable", [terms[word] for word in order]))


@lru_cache(maxsize=32)
def _locate(circuit: Circuit, words: tuple[str, ...]) -> tuple[_Words, list[str]]:
    found: dict[Circuit, dict[str, tuple[tuple[int, ...], str]]] = {}
    for word in words:
        if not re.fullmatch(r"(\s*[IXYZ]\d+)+\s*", word):
            raise ValueError(f'`observable` takes Pauli words such as "Z0 X3", got {word!r}.')
        letters = "".join(re.findall("[IXYZ]", word))
        wires = check_wires("observable", map(int, re.findall(r"\d+", word)), circuit.n_qubits)
        measured = circuit
        if len(letters.replace("I", "")) > _LONGEST_MEASURED_WORD:
            measured, wires, letters = _onto_one_wire(circuit, wires, letters)
        found.setdefault(measured, {})[word] = wires, letters
    parts = []
    for measured, located in found.items():
        subsystems = tuple(dict.fromkeys(wires for wires, _ in located.values()))
        sizes = [4 ** len(wires) for wires in subsystems]
        starts = dict(zip(subsystems, np.cumsum([0, *sizes]).tolist(), strict=False))
        digits = str.maketrans("IXYZ", "0123")
        entries = [starts[w] + int(letters.translate(digits), 4) for w, letters in located.values()]
        parts.append((measured, subsystems, tuple(entries)))
    return _Words(tuple(parts)), [word for located in found.values() for word in located]


def _onto_one_wire(
    circuit: Circuit, wires: tuple[int, ...], letters: str
) -> tuple[Circuit, tuple[int, ...], str]:
    """A long word has 4**length fellows on its wires, so gather it into one Z first."""
    factors = [(wire, letter) for wire, letter in zip(wires, letters, strict=True) if letter != "I"]
    gates = [Gate(name, wire) for wire, letter in factors for name in TO_Z[letter]]
    gates += [Gate("cx", (wire, factors[0][0])) for wire, _ in factors[1:]]
    return circuit.then(Circuit(circuit.n_qubits, gates)), (factors[0][0],), "Z"
