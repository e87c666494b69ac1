"""Labelled quantum states."""

from typing import NamedTuple

import jax
import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

from qjax._checks import check_count, check_wires
from qjax._numerics import as_working, host_generator
from qjax.circuits import Circuit, Gate, brickwork
from qjax.circuits._internal import pauli_matrix
from qjax.simulator import States, statevector
from qjax.simulator._internal import check_fits

_MOST_SITES = 20
_ANCHORS = 40  # leaves the other states a residual under 1e-9, as measured at 12 to 18 sites


def scrambled_states(
    key: jax.Array, n_rows: int = 80, *, n_qubits: int = 8, depth: int = 1, qubit: int | None = None
) -> tuple[States, np.ndarray]:
    """Random product states, labelled by the sign of <Z> on `qubit`, and then scrambled.

    The scrambler is the inverse of `brickwork(n_qubits, depth, n_features=0)` at random angles,
    so that ansatz can undo it. `key` fixes it: draw training and test rows in one call.

    Args:
        key: draws the states and the scrambler.
        n_rows: the number of states.
        n_qubits: their width.
        depth: the scrambler's layers.
        qubit: the one that decides the label; by default n // 2, as in Suzuki et al.

    Returns:
        The states, and their labels of ±1, (n_rows,).
    """
    ansatz, random = brickwork(n_qubits, depth, n_features=0), host_generator(key)
    (qubit,) = check_wires("qubit", n_qubits // 2 if qubit is None else qubit, n_qubits)
    check_fits(12 * check_count("n_rows", n_rows) << n_qubits, f"{n_qubits} qubits", "Use fewer.")
    angles = as_working(random.uniform(-np.pi, np.pi, ansatz.n_parameters))
    singles = random.normal(size=(n_qubits, n_rows, 2, 2)) @ [1, 1j]
    singles /= np.linalg.norm(singles, axis=2, keepdims=True)
    vectors = np.ones((n_rows, 1))
    for single in singles:
        vectors = (vectors[:, :, None] * single[:, None]).reshape(n_rows, -1)
    undone = [Gate(g.name, g.wires, g.angle and -g.angle) for g in reversed(ansatz.gates)]
    scrambled = statevector(Circuit(n_qubits, undone), {"angles": angles}, States(vectors))
    return States(scrambled), np.where(abs(singles[qubit, :, 0]) ** 2 > 0.5, 1.0, -1.0)


class Phases(NamedTuple):
    """Ground states along a phase transition.

    Attributes:
        states: N states.
        labels: (N,), 1 or -1 by the phase.
        couplings: (N,), the λ of each state.
    """

    states: States
    labels: np.ndarray
    couplings: np.ndarray


def cluster_ising(key: jax.Array, n_rows: int = 80, *, n_qubits: int = 10) -> Phases:
    """Ground states of the ring H = -Σ X Z X + λ Σ Y Y, with λ uniform on (0, 2).

    The label is 1 in the cluster phase (λ < 1) and -1 in the antiferromagnetic one. The state is
    the lowest in the sector of ΠZ that holds the cluster state, so that no symmetry breaks.

    Args:
        key: draws λ.
        n_rows: the number of states.
        n_qubits: the sites of the ring, from 4 to 20.

    Returns:
        The `states`, their `labels`, (n_rows,), and their `couplings` λ, (n_rows,).
    """
    if check_count("n_qubits", n_qubits, 4) > _MOST_SITES:
        raise ValueError(
            f"`n_qubits` is {n_qubits}; exact diagonalisation stops at {_MOST_SITES}. For a longer "
            "chain, pass its matrix product states to `States.chains`."
        )
    random = host_generator(key)
    couplings = random.uniform(0, 2, check_count("n_rows", n_rows))
    sector = np.flatnonzero(np.bitwise_count(np.arange(2**n_qubits)) % 2 == 0)
    cluster, ising = (_ring_sum(word, n_qubits)[sector][:, sector] for word in ("XZX", "YY"))
    vectors = np.zeros((n_rows, 2**n_qubits))
    vectors[:, sector] = _ground_states(-cluster, ising, couplings, random.normal(size=len(sector)))
    return Phases(States(vectors), np.where(couplings < 1, 1.0, -1.0), couplings)


def _ground_states(
    fixed: sparse.csr_array, varied: sparse.csr_array, couplings: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Of `fixed + coupling * varied`, for each coupling.

    They change smoothly, so the ground states at a few couplings span all the others.
    """
    anchors = couplings
    if len(couplings) > _ANCHORS:
        anchors = np.linspace(couplings.min(), couplings.max(), _ANCHORS)
    exact = np.hstack([eigsh(fixed + c * varied, 1, which="SA", v0=start)[1] for c in anchors])
    if anchors is couplings:
        return exact.T
    basis = linalg.orth(exact, rcond=1e-12)
    small_fixed, small_varied = (basis.T @ (part @ basis) for part in (fixed, varied))
    lowest = np.linalg.eigh(small_fixed + couplings[:, None, None] * small_varied)[1][:, :, 0]
    return lowest @ basis.T


def _ring_sum(word: str, n_qubits: int) -> sparse.csr_array:
    rest = sparse.eye_array(2 ** (n_qubits - len(word)))
    term = sparse.kron(pauli_matrix(word).real, rest, format="csr")
    turn = np.arange(2**n_qubits).reshape(2, -1).T.ravel()  # moves every qubit one site along
    total = term
    for _ in range(n_qubits - 1):
        total = total + (term := term[turn][:, turn])
    return total
