from ._coreset_kmeans import CoresetKMeans as CoresetKMeans
from ._predictors import LightConeClassifier as LightConeClassifier
from ._predictors import LightConeFeatures as LightConeFeatures
from ._predictors import LightConeRegressor as LightConeRegressor
from ._selector import LightConeSelector as LightConeSelector
