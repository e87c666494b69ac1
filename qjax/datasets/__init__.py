"""Built-in data sets."""

from ._synthetic import rare_clusters as rare_clusters
from ._parity import parity as parity
