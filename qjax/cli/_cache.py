"""The folder of compiled code, which makes a second run start sooner."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

# JAX's own limit would list the folder on every write, and fails on entries made without it.
_MOST_BYTES = 500_000_000
_DAMAGED = "Error reading persistent compilation cache entry for '(.*?)'"


@contextmanager
def kept_compiled_code() -> Iterator[None]:
    """Enter this before JAX is imported, which reads the settings. The user's own values win."""
    own_folder = user_cache_path("qjax") / "compiled"
    folder = Path(os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(own_folder)))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    show_others = warnings.showwarning

    def remove_damaged(message: Warning | str, *details: Any, **named: Any) -> None:
        """JAX warns, compiles, and then writes the entry only if its file is gone."""
        if not (damaged := re.match(_DAMAGED, str(message))):
            show_others(message, *details, **named)
            return
        with suppress(OSError):
            for entry in folder.glob(f"{damaged[1]}-*-cache"):  # JAX names only the function
                entry.unlink(missing_ok=True)

    with warnings.catch_warnings():
        warnings.filterwarnings("always", _DAMAGED)
        warnings.showwarning = remove_damaged
        try:
            yield
        finally:
            if folder == own_folder:  # another folder may serve the user's other programs
                with suppress(OSError):  # such as another run trimming it too
                    _trim(folder)


def _trim(folder: Path) -> None:
    """Remove the entries that were used longest ago, down to the limit."""
    entries = [(entry.stat(), entry) for entry in folder.glob("*-cache")]
    total = 0
    for status, entry in sorted(entries, key=lambda pair: -max(pair[0].st_atime, pair[0].st_mtime)):
        total += status.st_size
        if total > _MOST_BYTES:
            entry.unlink(missing_ok=True)
