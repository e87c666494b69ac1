"""The file itself: a ZIP archive of a manifest and arrays."""

import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ._migrations import FORMAT_VERSION, upgraded
from ._values import Decoder, Encoder

_MANIFEST = "manifest.json"
_MOST_BYTES = 8 << 30


def save(model: object, path: str | os.PathLike[str], *, metadata: object = None) -> None:
    """Write a circuit, kernel, fit or estimator. A file at `path` is replaced whole or not at all.

    Args:
        model: one of qjax's own objects, or lists, tuples and dicts of them and of arrays.
        path: the file to write, in a folder that exists.
        metadata: any JSON data; `load_metadata` gives it back.
    """
    encode, path = Encoder(), Path(path).expanduser().resolve()
    manifest = {"format": "qjax", "version": FORMAT_VERSION, "model": encode(model)}
    manifest |= {"circuits": list(encode.circuits.values()), "arrays": len(encode.arrays)}
    if sum(array.nbytes for array in encode.arrays) > _MOST_BYTES // 2:
        raise ValueError(f"The model's arrays pass the limit of {_MOST_BYTES >> 31} GiB.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent} to save into.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".qjax-") as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(_MANIFEST, json.dumps(manifest | {"metadata": metadata}))
                for index, array in enumerate(encode.arrays):
                    with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a file that this or any earlier release saved. Loading runs no code from the file.

    Args:
        path: a file written by `save`.

    Returns:
        The model, fitted if it was when it was saved.
    """
    return load_as(path, {})


def load_as(path: str | os.PathLike[str], stand_ins: Mapping[str, type]) -> Any:
    """`load`, with other classes in place of those that some records stand for."""
    with _opened(path) as (archive, manifest):
        manifest = upgraded(manifest)
        members = (archive.open(f"{index}.npy") for index in range(manifest["arrays"]))
        arrays = [np.lib.format.read_array(member, allow_pickle=False) for member in members]
        return Decoder(arrays, manifest["circuits"], stand_ins)(manifest["model"])


def load_metadata(path: str | os.PathLike[str]) -> Any:
    """Read a file's metadata, without building its model.

    Args:
        path: a file written by `save`.

    Returns:
        The `metadata` that was given to `save`, or None.
    """
    with _opened(path) as (_, manifest):
        return manifest["metadata"]


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    damage = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError)
    with Path(path).expanduser().open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise ValueError(f"it unpacks to more than {_MOST_BYTES >> 30} GiB")
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] != "qjax":
                raise ValueError("its manifest names another format")
            if (version := manifest["version"]) <= FORMAT_VERSION:
                yield archive, manifest
                return
        except (*damage, LookupError, TypeError, ValueError, AttributeError) as error:
            raise ValueError(f"{path} is damaged, or is not a qjax file: {error}") from error
    raise ValueError(
        f"{path} has format version {version}, and this qjax reads up to {FORMAT_VERSION}. "
        "Upgrade qjax to open it."
    )
