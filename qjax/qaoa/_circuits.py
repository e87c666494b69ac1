"""QAOA as a circuit with a gate for each of the problem's own terms."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from qjax.circuits import Angle, Circuit, Gate

from ._inputs import as_layers
from ._mixers import Mixer, as_mixer
from ._problems import Diagonal, Problem, Supports, check_problem


def circuit(
    problem: Problem, gammas: ArrayLike, betas: ArrayLike, *, mixer: Mixer | None = None
) -> Circuit:
    """The circuit that makes `state(problem, gammas, betas)`, up to a global phase.

    Args:
        problem: an `Ising` or a `Polynomial`.
        gammas: (depth,) angles of the problem's layers.
        betas: (depth,) angles of the mixer's.
        mixer: the start state and mixer; by default |+> and ΣX.

    Returns:
        A circuit with constant angles, in which wire i is variable i.

    >>> qjax.qaoa.circuit(qjax.qaoa.Ising([[0, 1], [0, 0]]), [0.1], [0.2])
    Circuit(2 qubits, 5 gates, 0 parameters, 0 scales, 0 columns)
    """
    check_problem(problem)
    if isinstance(problem, Diagonal):
        raise ValueError("A circuit needs the problem's terms: use an Ising or a Polynomial.")
    terms, (gammas, betas) = problem.polynomial(), as_layers(gammas, betas)
    turns = 2 * np.outer(gammas, terms.weights)
    mixer = as_mixer(mixer, terms.n_qubits)
    return layered_circuit(terms.supports, terms.n_qubits, mixer, turns.tolist(), betas.tolist())


def layered_circuit(
    supports: Supports,
    n_qubits: int,
    mixer: Mixer,
    turns: Iterable[Sequence[Angle | float]],
    betas: Iterable[Angle | float],
    *,
    spare_qubits: bool = False,
) -> Circuit:
    """`turns` holds, for each layer, the angle of each term's rotation.

    A term of degree 3 or more gathers a parity by CX gates on one of its own qubits, or with
    `spare_qubits` on a new one. Variables are then only ever controls, so that the gates of
    different terms are seen to commute, and a light cone does not spread from term to term.
    """
    long_terms = [support for support in supports if spare_qubits and len(support) > 2]
    spare = {support: n_qubits + number for number, support in enumerate(long_terms)}
    gates = mixer.start_gates(n_qubits)
    for angles, beta in zip(turns, betas, strict=True):
        for support, angle in zip(supports, angles, strict=True):
            # A spare qubit is in |0>, so its Z changes no product.
            gates += _z_rotation((*support, spare[support]) if support in spare else support, angle)
        gates += mixer.layer_gates(n_qubits, beta)
    return Circuit(n_qubits + len(spare), gates)


def _z_rotation(support: tuple[int, ...], angle: Angle | float) -> list[Gate]:
    """exp(-i angle Z...Z / 2). Beyond a pair, the last qubit gathers the others' parity."""
    if len(support) == 1:
        return [Gate("rz", support, angle)]
    gather = [Gate("cx", (qubit, support[-1])) for qubit in support[:-2]]
    return [*gather, Gate("rzz", support[-2:], angle), *gather]
