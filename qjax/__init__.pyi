from . import qaoa as qaoa
from . import clustering as clustering
from .estimators import CoresetKMeans as CoresetKMeans
