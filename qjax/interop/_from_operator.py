"""Another library's diagonal Hamiltonian as a QAOA problem."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from qjax.qaoa import Polynomial

from ._paulis import Word

_ROUNDING = 1e-12  # of the largest weight: what operator algebra leaves of terms that cancel


def from_operator(operator: object, *, wires: int | Iterable[Hashable] | None = None) -> Polynomial:
    """A sum of products of Z, of any degree, as a problem for `qjax.qaoa`.

    Args:
        operator: Qiskit's `SparsePauliOp`, `SparseObservable` or `Pauli`, or a PennyLane operator
            made of Pauli words, such as a `Hamiltonian`.
        wires: for PennyLane, the labels of variables 0, 1, 2, ..., or their count; the default is
            as in `from_pennylane`.

    Returns:
        A `qjax.qaoa.Polynomial` with the same energies, constant included. Variable i is qubit i,
        so Qiskit's "IIZ" acts on variable 0.
    """
    terms, n_qubits = _terms(operator, wires)
    weights: dict[tuple[tuple[int, str], ...], complex] = defaultdict(complex)
    for word, weight in terms:
        weights[tuple(sorted(word.items()))] += weight
    negligible = _ROUNDING * max(map(abs, weights.values()), default=0)
    diagonal = {}
    for factors, weight in weights.items():
        name = " ".join(f"{letter}{qubit}" for qubit, letter in factors) or "I"
        if any(letter != "Z" for _, letter in factors):
            if not abs(weight) <= negligible:
                raise ValueError(f"`operator` must be diagonal, but it has the term {name}.")
        elif abs(weight.imag) > negligible:
            raise ValueError(f"`operator` must be Hermitian, but {name} has the weight {weight}.")
        else:
            diagonal[tuple(qubit for qubit, _ in factors)] = weight.real
    return Polynomial(diagonal, n_qubits)


def _terms(
    operator: object, wires: int | Iterable[Hashable] | None
) -> tuple[list[tuple[Word, complex]], int]:
    """Only the operator's own library is imported, as the other may not be installed."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(operator).__mro__}
    if "pennylane" in libraries:
        from ._pennylane_operators import pauli_terms as pennylane_terms

        return pennylane_terms(operator, wires)
    if "qiskit" not in libraries:
        raise TypeError(
            "`operator` must be a Qiskit SparsePauliOp or a PennyLane Hamiltonian, got "
            f"{type(operator).__name__}."
        )
    if wires is not None:
        raise ValueError("`wires` is for PennyLane's operators; Qiskit's number their own qubits.")
    from ._qiskit_operators import pauli_terms as qiskit_terms

    return qiskit_terms(operator), operator.num_qubits  # type: ignore[attr-defined]
