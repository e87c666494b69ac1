"""A text file, which may be compressed, in the encoding that the user names."""

import bz2
import codecs
import gzip
import io
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD_CHARACTERS = 4_000_000
NAME_THE_ENCODING = (
    "Name its encoding with `encoding=` or --encoding, such as cp1252 or utf-16, "
    "or save it as CSV UTF-8."
)


def format_suffix(path: Path) -> str:
    """The ending that names the format: `.csv` for `a.CSV.gz`."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _OPENERS


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with self._open() as (text, _):
            yield text

    def head(self) -> tuple[list[str], int]:
        """The first whole lines, and an estimate of how many the file has."""
        with self._open() as (text, stored):
            head = text.read(_HEAD_CHARACTERS)
            share_read = stored.tell() / max(self.path.stat().st_size, 1)
        if not head.strip():
            raise ValueError("The file is empty.")
        if "\0" in head:
            raise ValueError(f"The file holds NUL bytes, so it is not text. {NAME_THE_ENCODING}")
        lines = io.StringIO(head).readlines()
        n_lines = int(len(lines) / share_read)
        if len(head) == _HEAD_CHARACTERS and len(lines) > 1:
            lines.pop()  # cut short
        return lines, n_lines

    @contextmanager
    def _open(self) -> Iterator[tuple[TextIO, io.BufferedReader]]:
        try:
            codec = codecs.lookup(self.encoding).name
            "".encode(codec)  # some codecs, such as base64, are not for text
        except LookupError:
            raise ValueError(f"{self.encoding!r} is no encoding. {NAME_THE_ENCODING}") from None
        codec = "utf-8-sig" if codec == "utf-8" else codec  # Excel starts with a byte-order mark
        unpack = _OPENERS.get(self.path.suffix.lower(), lambda stored: stored)
        with self.path.open("rb") as stored, io.TextIOWrapper(unpack(stored), codec) as text:
            yield text, stored
