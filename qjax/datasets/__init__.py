"""Built-in data sets."""

from ._synthetic import rare_clusters as rare_clusters
