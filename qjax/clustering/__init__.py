"""k-means on a coreset: summarise the rows by a few weighted points, and cut those by QAOA."""

from qjax.clustering._bisecting import bisect, max_sampler_calls
from qjax.clustering._coresets import Coreset, build_coreset
from qjax.clustering._hamiltonians import (
    best_partition,
    diagonal,
    dinkelbach_hamiltonian,
    energies,
    hamiltonian,
    pauli_terms,
)
from qjax.clustering._rows import assign
from qjax.clustering._splits import Round, Solver, Split, dinkelbach, split_coreset

__all__ = [
    "Coreset",
    "Round",
    "Solver",
    "Split",
    "assign",
    "best_partition",
    "bisect",
    "build_coreset",
    "diagonal",
    "dinkelbach",
    "dinkelbach_hamiltonian",
    "energies",
    "hamiltonian",
    "max_sampler_calls",
    "pauli_terms",
    "split_coreset",
]
