"""Figures. Each function draws on `ax`, or on a new figure, and returns the figure."""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
