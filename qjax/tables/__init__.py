"""Tables as people save them, turned into arrays. Nothing here imports JAX."""

from ._coding import Coding
from ._groups import group_codes, recurring_identifier
from ._names import find_column
from ._read import BUILT_IN_TABLES, read_table
from ._target import Target, split_target
from ._write import write_csv

__all__ = [
    "BUILT_IN_TABLES",
    "Coding",
    "Target",
    "find_column",
    "group_codes",
    "read_table",
    "recurring_identifier",
    "split_target",
    "write_csv",
]
