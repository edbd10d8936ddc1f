"""What a running proxy clears from the store: expired results, and killed proxies' sessions."""

import contextlib
import re
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from halo_format import HaloError, HaloSession, SessionStore
from halo_format._stores.database import make_private_directory
from halo_format.cli._output import note
from halo_format.cli._place import data_folder

_SECONDS_A_DAY = 86_400
_TEMPORARY = re.compile(r"proxy-[0-9a-f]{12}")
# For a temporary session whose proxy ran on another machine, or was of a release with no locks.
_DAYS_TO_ABANDON = 7
_SECONDS_BETWEEN_ROUNDS = 600


@dataclass(frozen=True)
class Retention:
    """How long a session keeps its maps, and how many bytes of them."""

    days: int = 7
    max_bytes: int = 10**9

    def apply(self, session: HaloSession) -> list[str]:
        """Drop the maps that are too old, then the oldest that do not fit; their ids.

        The newest map is never dropped for its size, since a model may be about to read it.

        Raises:
            HaloError: The store is damaged, or could not be read or written.
        """
        expired, total = [], 0
        for newness, info in enumerate(reversed(session.maps())):
            total += info.size + info.text_size
            if days_since(info.ts) >= self.days or (newness and total > self.max_bytes):
                expired.append(info.id)
        for id in reversed(expired):
            session.drop(id)
        if expired:
            session.gc()
        return expired[::-1]


class Upkeep:
    """Clears up in a thread: at the start, every ten minutes, and as results arrive."""

    def __init__(
        self, store: SessionStore, session: HaloSession, retention: Retention | None
    ) -> None:
        self._store, self._session, self._retention = store, session, retention
        self._changed = threading.Condition()
        self._is_ending = False
        self._unchecked_bytes = 0
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> "Upkeep":
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        # A host that starts a process for each call would otherwise never let a round finish.
        with self._changed:
            self._is_ending = True
            self._changed.notify()
        self._thread.join()

    def received(self, size: int) -> None:
        """Count a result. Looking at every map each time would cost more than storing it."""
        with self._changed:
            self._unchecked_bytes += size
            self._changed.notify()

    def _work(self) -> None:
        attempt(self._clear_leftovers)
        if (retention := self._retention) is not None:
            attempt(lambda: retention.apply(self._session))
            while self._wait_for_round(retention.max_bytes / 100):
                attempt(lambda: retention.apply(self._session))

    def _wait_for_round(self, slack: float) -> bool:
        """False if the process is ending, and no round is owed."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._is_ending or self._unchecked_bytes > slack, _SECONDS_BETWEEN_ROUNDS
            )
            is_owed, self._unchecked_bytes = self._unchecked_bytes > slack, 0
            return is_owed or not self._is_ending

    def _clear_leftovers(self) -> None:
        for name in filter(_TEMPORARY.fullmatch, self._store.sessions()):
            session, lock = HaloSession(self._store, name=name), _lock_path(name)
            if _is_free(lock) if lock.exists() else days_idle(session) >= _DAYS_TO_ABANDON:
                session.drop_session()
                lock.unlink(missing_ok=True)
        # These may be of another store's sessions, which have had their week.
        for lock in _lock_path("*").parent.glob("proxy-*"):
            with contextlib.suppress(OSError):
                age = (time.time() - lock.stat().st_mtime) / _SECONDS_A_DAY
                if age >= _DAYS_TO_ABANDON and _is_free(lock):
                    lock.unlink()
        # Even if nothing was dropped now: the last proxy may have been killed before its own `gc`.
        self._store.gc()


@contextlib.contextmanager
def temporary_session(store: SessionStore) -> Iterator[HaloSession]:
    """A session that is dropped at the end or, if this process is killed, by the next proxy."""
    session = HaloSession(store, name=f"proxy-{uuid.uuid4().hex[:12]}")
    lock = _lock_path(session.name)

    def clear() -> None:
        if session.audit.head is not None:
            session.drop_session()
            session.gc()

    with contextlib.ExitStack() as held:
        # With no place for a lock, the session is cleared once it has been idle for a week.
        with contextlib.suppress(OSError, sqlite3.Error):
            make_private_directory(lock.parent)
            held.enter_context(_locked(lock))
        try:
            yield session
        finally:
            if attempt(clear):
                held.close()
                with contextlib.suppress(OSError):
                    lock.unlink()


def last_used(session: HaloSession) -> str:
    entries = session.audit.entries()
    return entries[-1].ts if entries else ""


def days_idle(session: HaloSession) -> float:
    return days_since(last_used(session))


def days_since(timestamp: str) -> float:
    """Below zero if the time cannot be read, so that what bears it is kept."""
    with contextlib.suppress(ValueError):
        then = datetime.fromisoformat(timestamp.replace("Z", "+00:00")).astimezone()
        return (datetime.now(timezone.utc) - then).total_seconds() / _SECONDS_A_DAY
    return -1


def attempt(chore: Callable[[], object]) -> bool:
    """A chore that fails must not cost the host its server."""
    try:
        chore()
    except (HaloError, OSError) as error:
        note(f"could not look after the store: {error}")
        return False
    return True


def _lock_path(session: str) -> Path:
    return data_folder() / "running" / session


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The system frees this lock however its holder ends. SQLite takes one on every platform."""
    with contextlib.closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as file:
        file.execute("PRAGMA journal_mode = OFF")
        file.execute("BEGIN EXCLUSIVE")
        yield


def _is_free(lock: Path) -> bool:
    with contextlib.suppress(sqlite3.Error), _locked(lock):
        return True
    return False
