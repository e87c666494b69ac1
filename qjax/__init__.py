"""Light-cone feature selection and coreset QAOA on a fast JAX simulator."""

import lazy_loader

__version__ = "0.2.0"

# The names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
