"""One SQLite file, opened privately and shared between threads and processes."""

import contextlib
import os
import sqlite3
import time
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path

from halo_format._errors import StoreError, too_new
from halo_format._stores.forks import ForkSafeLock, close_before_forks

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"Halo", "big")
_BUSY_SECONDS = 60


class Database:
    """Opens on first use, and again after `close`.

    It closes before a fork. SQLite keeps one table of the file locks that its process holds, and a
    child inherits the table but not the locks. Even a new connection there would go unprotected,
    and the parent could delete the write-ahead log from under it.
    """

    def __init__(self, path: Path, schema: Sequence[str]) -> None:
        self.path = path
        self.defers_sync = False
        self._schema = schema
        self._lock = ForkSafeLock()
        self._connection: sqlite3.Connection | None = None
        close_before_forks(self)

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._closer()
                self._connection = None

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._connection or self._connect()
            except (sqlite3.Error, OSError) as error:
                raise StoreError(f"{self.path}: {error}") from error

    @contextlib.contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction. Any outlives the process, and a durable one a power cut too."""
        with self.reading() as connection:
            syncs = durable and not self.defers_sync
            connection.execute(f"PRAGMA synchronous = {'FULL' if syncs else 'NORMAL'}")
            with _transaction(connection):
                yield connection

    def sync(self) -> None:
        """Make all that is committed outlive a power cut, holding up no reader or writer."""
        # SQLite keeps no lock on this file, so closing it frees none. If it is gone, it was synced.
        with (
            contextlib.suppress(FileNotFoundError),
            open(f"{self.path.resolve()}-wal", "r+b") as log,
        ):
            os.fsync(log.fileno())

    def _connect(self) -> sqlite3.Connection:
        make_private_directory(self.path.parent)
        # SQLite gives its journals the permissions of this file.
        with contextlib.suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        connection = sqlite3.connect(
            self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            if self._is_blank(connection):
                self._create(connection)
        except BaseException:
            connection.close()
            raise
        self._closer = weakref.finalize(self, connection.close)
        self._connection = connection
        return connection

    def _is_blank(self, connection: sqlite3.Connection) -> bool:
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not tables:
            return True
        if application != _APPLICATION_ID:
            raise StoreError(f"{self.path} is another program's database, not a Halo store")
        if version > VERSION:
            raise too_new(f"{self.path} is a store", version, VERSION)
        return False

    def _create(self, connection: sqlite3.Connection) -> None:
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                # Larger pages commit a large result sooner, but make an empty store larger.
                connection.execute("PRAGMA page_size = 8192")
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # SQLite does not wait by itself for another process that is switching to WAL.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        with _transaction(connection):
            if self._is_blank(connection):
                for statement in self._schema:
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {VERSION}")


def make_private_directory(path: Path) -> None:
    if not path.is_dir():
        if path.parent != path:
            make_private_directory(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


@contextlib.contextmanager
def _transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")
