"""k-means on a coreset: summarise the rows by a few weighted points, and cut those by QAOA."""

from ._bisecting import CutTree
from ._coresets import Coreset, build_coreset
from ._hamiltonians import (
    best_partition,
    diagonal,
    dinkelbach_hamiltonian,
    energies,
    hamiltonian,
    pauli_terms,
)
from ._kmeans import Clustering, bisect, kmeans, max_sampler_calls
from ._rows import assign, distances
from ._splits import Round, Solver, Split, dinkelbach, split_coreset

__all__ = [
    "Clustering",
    "Coreset",
    "CutTree",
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
    "distances",
    "energies",
    "hamiltonian",
    "kmeans",
    "max_sampler_calls",
    "pauli_terms",
    "split_coreset",
]
