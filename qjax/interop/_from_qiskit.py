"""Import from Qiskit."""

from collections.abc import Iterator, Sequence

from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, CircuitInstruction, Operation
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.circuit.library import PauliEvolutionGate, get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError
from qiskit.transpiler.passes import HighLevelSynthesis

from qjax.circuits import GATES, Angle, Circuit, Gate, column, parameter, scale

from ._paulis import all_commute, pauli_rotation
from ._qiskit_layout import without_layout
from ._qiskit_operators import pauli_terms
from ._qiskit_parameters import Leaves, Role, as_angle, assign_roles
from ._rewrite import fuse_rotations

_NO_EFFECT = ("id", "barrier", "delay", "global_phase")
_NOT_UNITARY = (
    "it is not a unitary gate with a definition. Only final measurements, and resets before a "
    "qubit's first gate, can be left out."
)


def from_qiskit(
    circuit: QuantumCircuit,
    *,
    data: Role | None = None,
    trained: Role | None = None,
    scales: Role = (),
) -> Circuit:
    """The same state up to a global phase, as a qjax circuit. Final measurements are dropped.

    Each role is a `ParameterVector`, a name ("x" means x[0], x[1], ... or x0, x1, ...), a
    circuit's `.parameters`, or a list of these or of parameters. A list keeps its order;
    otherwise number 10 comes after number 9.

    Args:
        circuit: a Qiskit circuit. A transpiled one comes back on its original qubits.
        data: the parameters that are columns; `[]` if there are none.
        trained: those that are `params["angles"]`; by default all the others.
        scales: those that are `params["scales"]`.

    Returns:
        A `qjax.Circuit`, whose qubit i is Qiskit's qubit i.
    """
    if not isinstance(circuit, QuantumCircuit):
        raise TypeError(f"`circuit` must be a QuantumCircuit, got {type(circuit).__name__}.")
    roles = assign_roles(circuit.parameters, data, trained, scales)
    leaves = {
        symbol.name: leaf(index)
        for leaf, symbols in zip((column, parameter, scale), roles, strict=True)
        for index, symbol in enumerate(symbols)
    }
    circuit, wires, width = without_layout(circuit)
    gates = (gate for gate in _Reader(leaves).read(circuit, wires) if gate.wires[0] < width)
    return Circuit(width, fuse_rotations(gates), *map(len, roles))


class _Reader:
    def __init__(self, leaves: Leaves) -> None:
        self.leaves = leaves
        self.used: set[int] = set()  # wires that may have left |0>

    def read(self, circuit: QuantumCircuit, wires: Sequence[int]) -> Iterator[Gate]:
        wire_of = dict(zip(circuit.qubits, wires, strict=True))
        for step in circuit.data:
            on = [wire_of[qubit] for qubit in step.qubits]
            try:
                for gate in self._gates(step, on):
                    self.used.update(gate.wires)
                    yield gate
            except (ValueError, TypeError, QiskitError) as error:
                reason = getattr(error, "message", error)
                raise ValueError(f"Cannot import {step.name!r} on qubits {on}: {reason}") from error

    def _gates(self, step: CircuitInstruction, on: list[int]) -> Iterator[Gate]:
        name, standard = step.name, step.is_standard_gate()
        if standard and name in GATES:
            yield Gate(name, on, *(as_angle(value, self.leaves) for value in step.params))
        elif standard and name == "u":
            theta, phi, lam = (as_angle(value, self.leaves) for value in step.params)
            turns = (("rz", lam), ("ry", theta), ("rz", phi))
            yield from (Gate(name, on, angle) for name, angle in turns if angle != Angle.of(0))
        elif isinstance(operation := step.operation, PauliEvolutionGate):
            yield from self._evolution(operation, on)
        elif (definition := self._definition(operation)) is not None:
            yield from self.read(definition, on)
        elif not (name in _NO_EFFECT or (name == "reset" and self.used.isdisjoint(on))):
            raise ValueError(_NOT_UNITARY)

    def _evolution(self, gate: PauliEvolutionGate, on: list[int]) -> Iterator[Gate]:
        """Its definition is a Trotter step or a random sample, so the terms are read instead."""
        parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
        terms = [term for part in parts for term in pauli_terms(part) if term[1]]
        if not all_commute(word for word, _ in terms):
            raise ValueError(
                "its terms do not commute, so no short circuit is exact. To import its Trotter "
                "steps, call `circuit.decompose('PauliEvolution')` first."
            )
        time = as_angle(gate.time, self.leaves)
        for word, weight in terms:
            placed = {on[qubit]: letter for qubit, letter in word.items()}
            yield from pauli_rotation(placed, 2 * weight.real * time)

    def _definition(self, operation: Operation) -> QuantumCircuit | None:
        if (definition := getattr(operation, "definition", None)) is not None:
            return definition
        if isinstance(operation, AnnotatedOperation):  # a base that is refused alone stays so
            list(
                _Reader(self.leaves).read(
                    _alone(operation.base_op), range(operation.base_op.num_qubits)
                )
            )
        elif operation.name not in ("clifford", "permutation"):
            return None
        synthesis = HighLevelSynthesis(
            equivalence_library=SessionEquivalenceLibrary,
            basis_gates=list(get_standard_gate_name_mapping()),
            qubits_initially_zero=False,
        )
        return synthesis(_alone(operation))


def _alone(operation: Operation) -> QuantumCircuit:
    circuit = QuantumCircuit(operation.num_qubits, operation.num_clbits)
    circuit.append(operation, circuit.qubits, circuit.clbits)
    return circuit
