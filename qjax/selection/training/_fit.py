"""The result of training a kernel."""

from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from qjax._checks import check_type
from qjax.kernels import Kernel, Overlaps
from qjax.simulator import States


def _static(default: Any) -> Any:
    return field(default=default, metadata={"static": True})


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Fit[KernelParams]:
    """A trained kernel.

    Attributes:
        kernel: the kernel.
        params: its trained parameters.
        weights: (terms,).
        history: the alignment before each optimiser step (or the user's loss, if one was given)
            and after each round.
        overlaps: the inner products of the terms with the target and with each other.
        columns: the original number of each of the kernel's columns, after pruning or re-ordering.
        qubits: the same for its qubits.
        round_ends: the places in `history` of the values after each round.
        converged: whether the last round gained less than the tolerance.
    """

    kernel: Kernel[KernelParams]
    params: KernelParams
    weights: Array
    history: np.ndarray
    overlaps: Overlaps
    columns: tuple[int, ...] = _static(())
    qubits: tuple[int, ...] = _static(())
    round_ends: tuple[int, ...] = _static(())
    converged: bool = _static(False)

    @property
    def alignment(self) -> float:
        """On all the training rows."""
        return self.overlaps.alignment(np.asarray(self.weights, float))

    @property
    def shares(self) -> np.ndarray:
        """Each term's part of the alignment. Unlike its weight, it ignores the term's scale."""
        return self.overlaps.shares(np.asarray(self.weights, float))

    @property
    def term_alignments(self) -> np.ndarray:
        """The alignment of each term alone."""
        return self.overlaps.term_alignments()

    @property
    def counts(self) -> dict[str, int]:
        """The size of the model, to compare before and after pruning."""
        counts = {"terms": self.kernel.n_terms, "columns": len(self.columns)}
        if circuit := getattr(self.kernel, "circuit", None):
            counts["qubits"], counts["gates"] = circuit.n_qubits, len(circuit.gates)
            counts["two_qubit_gates"] = sum(len(gate.wires) == 2 for gate in circuit.gates)
        return counts | {"parameters": sum(map(np.size, jax.tree.leaves(self.params)))}

    def inputs(self, x: ArrayLike | States) -> Array | np.ndarray | States:
        """The part of the original data that the kernel reads.

        Args:
            x: (N, all the original columns), or `States` of all the original qubits.

        Returns:
            `x[:, columns]`, or the states of `qubits`.
        """
        if isinstance(x, States):
            return x.on(self.qubits)
        x = x if isinstance(x, Array) else np.asarray(x)
        if x.ndim != 2 or x.shape[1] <= max(self.columns, default=-1):
            raise ValueError(f"`x` must have all the original columns, got shape {x.shape}.")
        return x[:, np.array(self.columns, int)]

    def __repr__(self) -> str:
        active = np.count_nonzero(self.weights)
        return f"Fit({self.kernel}, {active} with weight, alignment {self.alignment:.3f})"


def check_fit(fit: Any) -> None:
    check_type("fit", fit, Fit, "selector.fit_")
