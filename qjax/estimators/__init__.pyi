from ._coreset_kmeans import CoresetKMeans as CoresetKMeans
