"""Parse the arguments, and only then load JAX and run the command."""

import importlib
import os
import sys
from collections.abc import Sequence

from ._arguments import build_parser

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        _keep_compiled_code()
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


def _keep_compiled_code() -> None:
    """JAX reads these when it is imported; the user's own values win."""
    from platformdirs import user_cache_path

    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(user_cache_path("qjax") / "compiled"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
