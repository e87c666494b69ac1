"""Tables as people save them, turned into arrays. Nothing here imports JAX."""

from qjax.tables._coding import Coding
from qjax.tables._names import find_column
from qjax.tables._read import BUILT_IN_TABLES, read_table
from qjax.tables._target import Target, split_target
from qjax.tables._write import write_csv

__all__ = [
    "BUILT_IN_TABLES",
    "Coding",
    "Target",
    "find_column",
    "read_table",
    "split_target",
    "write_csv",
]
