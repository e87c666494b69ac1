"""From a table to chosen columns and a scored model: what `qjax select` and `qjax predict` do."""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use: predicting needs no selector.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
