"""Tables as people save them, turned into arrays. Nothing here imports JAX."""

from qjax.tables._names import find_column
from qjax.tables._read import BUILT_IN_TABLES, read_table

__all__ = ["BUILT_IN_TABLES", "find_column", "read_table"]
