"""What an unfinished run has paid for, kept on disk until the run ends."""

import hashlib
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


class Journal:
    """One small file for each entry, named by a hash, and holding a job's id or a seed.

    `directory` defaults to $QJAX_JOURNAL, or else qjax/jobs in $XDG_STATE_HOME or ~/.local/state.
    """

    def __init__(self, directory: str | Path | None = None) -> None:
        state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state")
        chosen = directory or os.environ.get("QJAX_JOURNAL") or state / "qjax" / "jobs"
        self.directory = Path(chosen).expanduser()
        self._uses: Counter[str] = Counter()
        self._entries: dict[Path, str] = {}
        self._depth = 0

    @contextmanager
    def run(self) -> Iterator[None]:
        """Entries last until the outermost run ends without an exception.

        So an interrupted run finds all its jobs again, and a deliberate repeat takes new shots.
        """
        self._depth += 1
        try:
            yield
            if self._depth == 1:
                for path in self._entries:
                    path.unlink(missing_ok=True)
        finally:
            self._depth -= 1
            if not self._depth:
                self._uses.clear()
                self._entries.clear()

    def recall(self, request: str, make: Callable[[], str]) -> str:
        """What an interrupted run saved for `request`; or else `make()`, now saved."""
        digest = hashlib.sha256(request.encode()).hexdigest()
        self._uses[digest] += 1  # one run may ask twice, for independent shots
        path = self.directory / f"{digest}-{self._uses[digest]}"
        if not path.exists():
            self._save(path, make)
        self._entries[path] = path.read_text()
        return self._entries[path]

    def forget(self, value: str) -> None:
        for path in self._entries:
            if self._entries[path] == value:
                path.unlink(missing_ok=True)

    def _save(self, path: Path, make: Callable[[], str]) -> None:
        try:  # first, so that nothing is paid for which cannot be recorded
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(dir=self.directory)
        except OSError as error:
            raise ValueError(
                f"Cannot write the job journal in {self.directory}: {error.strerror}. "
                "Set QJAX_JOURNAL to a writable directory."
            ) from None
        try:
            with os.fdopen(descriptor, "w") as file:
                file.write(make())
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
