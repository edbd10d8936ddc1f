"""A proxy's own session, which ends with it or, if it is killed, when the next proxy starts.

Each such session has a file, which its proxy keeps locked and which is deleted once the session
has been cleared. So a file that nobody has locked stands for work to do.
"""

import contextlib
import hashlib
import re
import sqlite3
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from halo_format import FileStore, HaloSession, MemoryStore, SQLiteStore
from halo_format._stores.database import make_private_directory
from halo_format.cli._place import AnyStore, data_folder
from halo_format.cli._upkeep import attempt, days_idle

_NAME = re.compile(r"proxy-[0-9a-f]{12}")
# For a session with no file here: its proxy ran on another machine, or had no place for one.
_DAYS_TO_ABANDON = 7
_SECONDS_TO_LOCK = 0.1


class TemporarySessions:
    """Those of one store. `location` is what the store was opened by."""

    def __init__(self, store: AnyStore, location: str | None) -> None:
        self._store = store
        if isinstance(store, SQLiteStore | FileStore):
            location = str(store.path if isinstance(store, SQLiteStore) else store.directory)
        digest = hashlib.sha256(ascii(location).encode()).hexdigest()
        self._folder = data_folder() / "running" / digest[:16]

    @contextlib.contextmanager
    def new(self) -> Iterator[HaloSession]:
        session = HaloSession(self._store, name=f"proxy-{uuid.uuid4().hex[:12]}")
        with contextlib.ExitStack() as stack:
            if not isinstance(self._store, MemoryStore):
                stack.callback(attempt, lambda: self._end(session))
                with contextlib.suppress(OSError, sqlite3.Error):
                    make_private_directory(self._folder)
                    stack.enter_context(_locked(self._folder / session.name, wait=1))
            yield session

    def clear_leftovers(self) -> None:
        """Raises HaloError or OSError."""
        files = {file.name: file for file in self._folder.glob("proxy-*")}
        # A proxy that is just starting has made its file, and not yet locked it: so look twice.
        free = [file for file in files.values() if _is_free(file)]
        time.sleep(_SECONDS_TO_LOCK if free else 0)
        ended = [file.name for file in free if _is_free(file)]
        for name in filter(_NAME.fullmatch, set(self._store.sessions()) - files.keys()):
            if days_idle(HaloSession(self._store, name=name)) >= _DAYS_TO_ABANDON:
                ended.append(name)
        self._clear(ended)

    def _end(self, session: HaloSession) -> None:
        self._clear([session.name], is_empty=session.audit.head is None)

    def _clear(self, names: list[str], *, is_empty: bool = False) -> None:
        """`gc` takes most of a second in a full store, so it runs only if it may find something."""
        if names and not is_empty:
            for name in names:
                self._store.drop_session(name)
            self._store.gc()
        for name in names:
            (self._folder / name).unlink(missing_ok=True)


@contextlib.contextmanager
def _locked(path: Path, wait: float = 0) -> Iterator[None]:
    """The system frees this lock however its holder ends. SQLite takes one on every platform."""
    with contextlib.closing(sqlite3.connect(path, timeout=wait, isolation_level=None)) as file:
        file.execute("PRAGMA journal_mode = OFF")
        file.execute("BEGIN EXCLUSIVE")
        yield


def _is_free(path: Path) -> bool:
    with contextlib.suppress(sqlite3.Error), _locked(path):
        return True
    return False
