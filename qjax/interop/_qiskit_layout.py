"""Undoing a transpiler's layout, so that qubit i is the original circuit's qubit i."""

from qiskit import QuantumCircuit
from qiskit.transpiler import PassManager
from qiskit.transpiler.passes import ConsolidateBlocks, RemoveBarriers, Split2QUnitaries


def without_layout(circuit: QuantumCircuit) -> tuple[QuantumCircuit, list[int], int]:
    """The circuit less its final measurements, the new number of each qubit, and the width.

    All qubits start in |0>, so each needs only the number of the qubit that ends on it. The
    device's spare qubits take the numbers from the width up, and no gate joins them to the rest.
    """
    layout = circuit.layout
    if circuit.num_clbits:
        circuit = circuit.remove_final_measurements(inplace=False)
    if layout is None:
        return circuit, list(range(circuit.num_qubits)), circuit.num_qubits
    ends = layout.final_index_layout(filter_ancillas=True)
    if _joins_spare_qubits(circuit, ends):
        circuit, ends = _without_swaps(circuit, ends)
    if _joins_spare_qubits(circuit, ends):
        raise ValueError(
            "This transpiled circuit uses some of the device's spare qubits, for more than "
            "routing. Import the circuit from before it was transpiled."
        )
    order = [*ends, *sorted(set(range(circuit.num_qubits)).difference(ends))]
    return circuit, sorted(range(len(order)), key=order.__getitem__), len(ends)


def _joins_spare_qubits(circuit: QuantumCircuit, ends: list[int]) -> bool:
    own = {circuit.qubits[index] for index in ends}
    return any(
        len({qubit in own for qubit in step.qubits}) > 1
        for step in circuit.data
        if not step.is_directive()
    )


def _without_swaps(circuit: QuantumCircuit, ends: list[int]) -> tuple[QuantumCircuit, list[int]]:
    """Each run of gates that amounts to a SWAP becomes a renumbering, in whatever gates it is."""
    bare = QuantumCircuit(circuit.num_qubits).compose(circuit, copy=False)
    passes = [
        RemoveBarriers(),
        ConsolidateBlocks(force_consolidate=True),
        Split2QUnitaries(split_swap=True),
    ]
    unswapped = PassManager(passes).run(bare)
    if unswapped.layout is None:
        return unswapped, ends
    moved = unswapped.layout.final_index_layout()
    return unswapped, [moved[index] for index in ends]
