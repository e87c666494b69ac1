"""Saving and loading. The format is described in docs/file-format.md."""

from ._archive import load, load_as, load_metadata, save

__all__ = ["load", "load_as", "load_metadata", "save"]
