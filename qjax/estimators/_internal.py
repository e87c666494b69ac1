"""What qjax's other packages take from this one. None of it is public."""

from ._bare import load_bare

__all__ = ["load_bare"]
