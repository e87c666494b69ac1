"""What an unfinished run has paid for, kept on disk until the run ends."""

import hashlib
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Entry:
    path: Path

    def read(self) -> str | None:
        return self.path.read_text() if self.path.exists() else None

    def write(self, text: str) -> None:
        """All or nothing, so that an interruption cannot leave half an id."""
        with self.draft() as draft:
            draft.write_text(text)

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A new file, which becomes the entry if the block ends without an exception."""
        directory = self.path.parent
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, name = tempfile.mkstemp(dir=directory)
        except OSError as error:
            raise ValueError(
                f"Cannot write the job journal in {directory}: {error.strerror}. "
                "Set QJAX_JOURNAL to a writable directory."
            ) from None
        os.close(descriptor)
        try:
            yield Path(name)
            Path(name).replace(self.path)
        finally:
            Path(name).unlink(missing_ok=True)


class Journal:
    """One file for each job or seed of an unfinished run, named by a hash of the request.

    Args:
        directory: by default $QJAX_JOURNAL, or else qjax/jobs in $XDG_STATE_HOME or ~/.local/state.
    """

    def __init__(self, directory: str | Path | None = None) -> None:
        state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state")
        chosen = directory or os.environ.get("QJAX_JOURNAL") or state / "qjax" / "jobs"
        self.directory = Path(chosen).expanduser().absolute()
        self._uses: Counter[str] = Counter()
        self._depth = 0

    @contextmanager
    def run(self) -> Iterator[None]:
        """Entries last until the outermost run ends without an exception.

        So an interrupted run finds all its jobs again, and a deliberate repeat takes new shots.
        """
        before = self._uses.copy()
        self._depth += 1
        try:
            yield
        except BaseException:
            self._uses = before  # a retry inside an outer run must meet the same entries
            raise
        finally:
            self._depth -= 1
        if not self._depth:
            for digest, uses in self._uses.items():
                for use in range(1, uses + 1):
                    self._entry(digest, use).forget()
            self._uses.clear()

    def recall(self, request: str, make: Callable[[], str]) -> str:
        """Find or make a value, inside a `run`.

        Args:
            request: text that identifies the value.
            make: gives the value. It is not called unless the journal can be written.

        Returns:
            What an interrupted run saved for `request`, or else `make()`, now saved.
        """
        entry = self.entry(request)
        if (value := entry.read()) is None:
            with entry.draft() as draft:
                draft.write_text(value := make())
        return value

    def entry(self, request: str) -> Entry:
        """The file for `request`. A run that asks twice, for independent shots, gets two."""
        digest = hashlib.sha256(request.encode()).hexdigest()
        self._uses[digest] += 1
        return self._entry(digest, self._uses[digest])

    def _entry(self, digest: str, use: int) -> Entry:
        return Entry(self.directory / f"{digest}-{use}")
