"""Generated data sets."""

from ._parity import parity
from ._quantum import Phases, cluster_ising, scrambled_states
from ._synthetic import rare_clusters

__all__ = ["Phases", "cluster_ising", "parity", "rare_clusters", "scrambled_states"]
