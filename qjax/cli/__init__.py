"""The `qjax` command: arguments, messages and the report."""

from ._main import main

__all__ = ["main"]
