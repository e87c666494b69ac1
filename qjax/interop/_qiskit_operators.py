"""Qiskit's operators as weighted Pauli words."""

from qiskit.circuit import ParameterExpression
from qiskit.quantum_info import Pauli, SparseObservable, SparsePauliOp

from ._paulis import Word


def pauli_terms(operator: Pauli | SparsePauliOp | SparseObservable) -> list[tuple[Word, complex]]:
    if isinstance(operator, SparseObservable):
        operator = operator.as_paulis()  # in place of its projectors
    elif isinstance(operator, Pauli):
        operator = SparsePauliOp(operator)
    elif not isinstance(operator, SparsePauliOp):
        raise TypeError(
            "A Qiskit `operator` must be a SparsePauliOp, a SparseObservable or a Pauli, got "
            f"{type(operator).__name__}."
        )
    terms = operator.to_sparse_list()
    if any(isinstance(weight, ParameterExpression) and weight.parameters for *_, weight in terms):
        raise ValueError("`operator` has unbound parameters. Call `assign_parameters` first.")
    return [
        (dict(zip(qubits, letters, strict=True)), complex(weight))
        for letters, qubits, weight in terms
    ]
