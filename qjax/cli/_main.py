"""Parse the arguments, and only then load JAX and run the command."""

import atexit
import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ._arguments import build_parser
from ._cache import kept_compiled_code

_INTERRUPTED = 130
_OBJECTS_PER_COLLECTION = 200_000


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows would get a code page that lacks most letters.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with _rare_garbage_collection(), _warnings_as_notes(), kept_compiled_code():
            importlib.import_module(f"qjax.cli._{args.command}").run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("\nqjax: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the reader has left
        return 1
    except (ValueError, OSError, ImportError, RuntimeError, MemoryError) as error:
        print(f"qjax: {error or 'out of memory.'}", file=sys.stderr)
        return 1
    return 0


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """Importing and tracing make many lasting objects, which each collection walks in vain."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # as does the last one, when Python exits
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    """Show each warning once, without the file and source line that Python adds."""
    shown = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(f"qjax: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
