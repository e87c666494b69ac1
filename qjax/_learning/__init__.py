"""What every supervised model shares: targets, scaling, dependent rows, folds and SVMs."""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use: predicting needs only the scaler.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
