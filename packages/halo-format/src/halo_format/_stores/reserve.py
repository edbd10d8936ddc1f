"""Space that a database keeps on its disk, so that it can still be emptied when that is full."""

import contextlib
import os
from pathlib import Path

_STEP_BYTES = 128 * 1024
_MOST_BYTES = 16 * 1024 * 1024


class Reserve:
    """A file with room for the write-ahead log to be copied in, and then for some deleting."""

    def __init__(self, database: Path) -> None:
        self._database, self._log = database, Path(f"{database}-wal")
        self._path = Path(f"{database}-reserve")

    def top_up(self, incoming: int = 0) -> None:
        """As far as there is room. `incoming` bytes are about to be written to the log."""
        steps = (_size(self._database) // 8 + _size(self._log) + incoming) // _STEP_BYTES
        missing = min((steps + 2) * _STEP_BYTES, _MOST_BYTES) - _size(self._path)
        if missing > 0:
            with contextlib.suppress(OSError), open(self._path, "ab", opener=_private) as file:
                # A file system that compresses would keep no room for zeros.
                file.write(os.urandom(missing))

    def release(self) -> bool:
        """Whether there was any."""
        try:
            self._path.unlink()
        except OSError:
            return False
        return True


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
