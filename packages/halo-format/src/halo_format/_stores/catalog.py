"""Maps and logs in SQLite, for the stores that keep their nodes on this machine's disk."""

import sqlite3
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence

from halo_format._stores.base import BaseStore
from halo_format._stores.database import Database
from halo_format._stores.protocol import Collected, NextEntry, id_series, nth_id

SCHEMA = (
    "CREATE TABLE counters (series TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID",
    # A dropped map keeps its row, with no record, so that its id is never used again.
    "CREATE TABLE maps (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
    " session TEXT NOT NULL, record BLOB)",
    "CREATE INDEX maps_by_session ON maps (session)",
    "CREATE TABLE uses (map INTEGER, handle TEXT, PRIMARY KEY (map, handle)) WITHOUT ROWID",
    "CREATE TABLE collectable (handle TEXT PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE log (session TEXT, number INTEGER, entry BLOB NOT NULL,"
    " PRIMARY KEY (session, number))",
)
# Made on first use, so that a store from before there were totals needs no migration.
_COUNTS = "CREATE TABLE IF NOT EXISTS counts (key TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID"
_ADD = (
    "INSERT INTO counts VALUES (?, ?)"
    " ON CONFLICT (key) DO UPDATE SET count = count + excluded.count"
)
_UNUSED = "SELECT handle FROM collectable EXCEPT SELECT handle FROM uses"
_USED_AFTER = "SELECT handle FROM uses WHERE map > ?"
# The casts keep a row that was edited as text from reaching us as another type.
_RECORDS = "SELECT id, CAST(record AS BLOB) FROM maps WHERE session = ?"
_ENTRIES = "SELECT number, CAST(entry AS BLOB) FROM log WHERE session = ? ORDER BY number"


class CatalogStore(BaseStore):
    """Writers and `gc` hold the database's write lock, so none sees another's half-done work."""

    def __init__(self, database: Database, alg: str) -> None:
        super().__init__(alg)
        self._database = database

    def close(self) -> None:
        self._database.close()

    def defer_sync(self) -> Callable[[], None]:
        """Let writes return before the disk has them, and give the function that waits for it.

        They outlive the process at once, and a power cut once that function has returned.
        """
        self._database.defers_sync = True
        return self._database.sync

    def add_map(
        self,
        session: str,
        name: str | None,
        record: bytes,
        nodes: Mapping[str, bytes],
        entry: Callable[[str], NextEntry],
    ) -> str:
        with self._database.writing() as sql:
            self._mark_collectable(sql, nodes)
            self._write(nodes)
            id = _new_id(sql, name)
            number = sql.execute(
                "INSERT INTO maps (id, session, record) VALUES (?, ?, ?)", (id, session, record)
            ).lastrowid
            sql.executemany("INSERT INTO uses VALUES (?, ?)", [(number, each) for each in nodes])
            _append(sql, session, entry(id))
        return id

    def get_maps(self, session: str, ids: Sequence[str] | None = None) -> dict[str, bytes | None]:
        with self._database.reading() as sql:
            if ids is None:
                return dict(sql.execute(f"{_RECORDS} ORDER BY number", (session,)))
            rows = (sql.execute(f"{_RECORDS} AND id = ?", (session, id)).fetchone() for id in ids)
            return dict(filter(None, rows))

    def drop_map(self, session: str, id: str, entry: NextEntry) -> None:
        with self._database.writing() as sql:
            if _drop(sql, "session = ? AND id = ?", (session, id)):
                _append(sql, session, entry)

    def drop_session(self, session: str) -> None:
        with self._database.writing() as sql:
            _drop(sql, "session = ?", (session,))
            sql.execute("DELETE FROM log WHERE session = ?", (session,))

    def sessions(self) -> list[str]:
        with self._database.reading() as sql:
            return sorted(name for (name,) in sql.execute("SELECT DISTINCT session FROM log"))

    def append_log(self, session: str, entry: NextEntry) -> None:
        with self._database.writing(durable=False) as sql:
            _append(sql, session, entry)

    def read_log(self, session: str, *, last_only: bool = False) -> list[bytes]:
        query = f"{_ENTRIES} DESC LIMIT 1" if last_only else _ENTRIES
        with self._database.reading() as sql:
            return [entry for _, entry in sql.execute(query, (session,))]

    def add_counts(self, counts: Mapping[str, int]) -> None:
        with self._database.writing(durable=False) as sql:
            sql.execute(_COUNTS)
            sql.executemany(_ADD, counts.items())

    def read_counts(self) -> dict[str, int]:
        with self._database.reading() as sql:
            if not sql.execute("SELECT 1 FROM sqlite_master WHERE name = 'counts'").fetchall():
                return {}
            return dict(sql.execute("SELECT key, CAST(count AS INTEGER) FROM counts"))

    def gc(self) -> Collected:
        # The search is slow in a full store, so other processes may write meanwhile. Map numbers
        # only grow, so only a later map can have come to use what it finds.
        with self._database.reading() as sql:
            [(latest,)] = sql.execute("SELECT coalesce(max(number), 0) FROM maps")
        sizes = []
        if unused := self._unused():
            with self._database.writing() as sql:
                self._keep_descendants(self._foreign_nodes(sql))
                used = {handle for (handle,) in sql.execute(_USED_AFTER, (latest,))}
                # This also leaves out those that have become permanent, or were collected.
                ours = self._make_permanent([handle for handle in unused if handle not in used])
                sizes = self._remove(ours)
        with self._database.reading() as sql:
            sql.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
        return Collected(len(sizes), sum(sizes))

    def _unused(self) -> list[str]:
        with self._database.reading() as sql:
            return [handle for (handle,) in sql.execute(_UNUSED)]

    def _put_permanently(self, nodes: Mapping[str, bytes]) -> None:
        with self._database.writing() as sql:
            self._write(nodes)
            if sql.execute("SELECT 1 FROM collectable LIMIT 1").fetchall():
                self._make_permanent(list(nodes))
                self._keep_descendants(nodes.values(), nodes)

    def _mark_collectable(self, sql: sqlite3.Connection, handles: Iterable[str]) -> None:
        new = [(handle,) for handle in self._absent(list(handles))]
        sql.executemany("INSERT OR IGNORE INTO collectable VALUES (?)", new)

    def _make_permanent(self, handles: list[str]) -> list[str]:
        delete = "DELETE FROM collectable WHERE handle = ?"
        with self._database.reading() as sql:
            return [handle for handle in handles if sql.execute(delete, (handle,)).rowcount]

    def _foreign_nodes(self, sql: sqlite3.Connection) -> Iterable[bytes]:
        """The nodes that a program which knows nothing of the catalog may have written."""
        return ()

    @abstractmethod
    def _absent(self, handles: list[str]) -> list[str]: ...

    @abstractmethod
    def _write(self, nodes: Mapping[str, bytes]) -> None: ...

    @abstractmethod
    def _remove(self, handles: list[str]) -> list[int]:
        """Returns the sizes of those that were there."""


def _new_id(sql: sqlite3.Connection, name: str | None) -> str:
    series = id_series(name)
    row = sql.execute("SELECT count FROM counters WHERE series = ?", (series,)).fetchone()
    count = row[0] + 1 if row else 1
    while sql.execute("SELECT 1 FROM maps WHERE id = ?", (nth_id(name, count),)).fetchone():
        count += 1
    sql.execute("INSERT OR REPLACE INTO counters VALUES (?, ?)", (series, count))
    return nth_id(name, count)


def _append(sql: sqlite3.Connection, session: str, entry: NextEntry) -> None:
    number, last = sql.execute(f"{_ENTRIES} DESC LIMIT 1", (session,)).fetchone() or (-1, None)
    sql.execute("INSERT INTO log VALUES (?, ?, ?)", (session, number + 1, entry(number + 1, last)))


def _drop(sql: sqlite3.Connection, condition: str, values: tuple[str, ...]) -> int:
    live = f"{condition} AND record IS NOT NULL"
    sql.execute(f"DELETE FROM uses WHERE map IN (SELECT number FROM maps WHERE {live})", values)
    return sql.execute(f"UPDATE maps SET record = NULL WHERE {live}", values).rowcount
