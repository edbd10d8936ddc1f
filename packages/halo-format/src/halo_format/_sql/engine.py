"""SQLite, in memory and for one query, with all that it could do besides reading taken away."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from operator import length_hint
from typing import Any

import apsw

from halo_format._errors import HaloError, InvalidRef, LimitExceeded, UnknownHandle, WrongKind
from halo_format._query.budget import Budget
from halo_format._query.missing import suggest
from halo_format._sql import columns
from halo_format._sql.catalog import CASE_MARK, Catalog, folded
from halo_format._sql.functions import BUILT_IN, Functions, too_long
from halo_format._sql.rewrite import Watch
from halo_format._sql.rows import Rows
from halo_format._sql.tables import Table
from halo_format._sql.tokens import quoted
from halo_format._values.names import clip
from halo_format._values.plain import convert

_MAX_COLUMNS = 2000
_KEPT_FOR_REPLY = 40_000
_STEPS_BETWEEN_CHECKS = 250
_VALUES_AN_INSERT = 600
_MARKED = re.compile(f"{CASE_MARK}[0-9]+")


class Engine:
    def __init__(
        self, catalog: Catalog, budget: Budget, notes: dict[str, None], longest: int
    ) -> None:
        self._catalog, self._budget, self._notes = catalog, budget, notes
        self._memory_before = apsw.memory_used()
        self._db = apsw.Connection(":memory:")
        self._allowed: set[str] = set(BUILT_IN)
        self._refused_function = ""
        self._longest = longest

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *exception: object) -> None:
        self._db.close(True)

    def run(self, sql: str, watches: list[Watch], rows: Rows) -> None:
        """Fill `rows` with the statement's result, and `watches` with what they saw.

        Raises:
            HaloError: Its message is the hint.
        """
        try:
            # Sorts would otherwise spill into files.
            self._db.execute("PRAGMA temp_store = memory; PRAGMA journal_mode = off; BEGIN")
            for table in self._catalog.tables.values():
                self._load(table)
            self._lock(watches)
            self._collect(sql, rows)
        except apsw.TooBigError:
            raise too_long(self._longest) from None
        except (apsw.NoMemError, MemoryError):
            raise LimitExceeded("the query ran out of memory: ask for less") from None
        except (apsw.Error, ValueError) as error:
            raise self._explained(_MARKED.sub("", str(error))) from None

    def _load(self, table: Table) -> None:
        if len(table.columns) > _MAX_COLUMNS:
            raise LimitExceeded(
                f"{clip(table.ref, 80)} has over {_MAX_COLUMNS:,} columns: name some"
            )
        kept = table.columns or [columns.Column(f"value{CASE_MARK}0", [None] * table.length)]
        name, width = quoted(self._catalog.table_name(table)), len(kept)
        declared = (f"{quoted(self._catalog.column_name(c.name))} {c.declared_type}" for c in kept)
        self._db.execute(convert(f"CREATE TABLE {name} ({', '.join(declared)})"))
        flat: list[Any] = [None] * (width * table.length)
        longest_row = 0
        for at, column in enumerate(kept):
            flat[at::width] = cells = column.cells()
            if not column.kinds <= {"number", "boolean"}:
                longest_row += max(map(length_hint, cells), default=0)
            self._budget.tick()
        self._longest += 4 * longest_row
        # One statement for many rows costs a third as much as one for each.
        step = max(min(_VALUES_AN_INSERT // width, table.length // 32), 1) * width
        whole = len(flat) - len(flat) % step
        for start, stop, size in ((0, whole, step), (whole, len(flat), width)):
            row = f"({','.join('?' * width)})"
            insert = f"INSERT INTO {name} VALUES {','.join([row] * (size // width))}"
            batches = (flat[at : at + size] for at in range(start, stop, size))
            for batch in batches:
                self._check_budget()
                try:
                    self._db.execute(insert, batch)
                except UnicodeEncodeError:
                    self._db.execute(insert, convert(batch))

    def _lock(self, watches: list[Watch]) -> None:
        db = self._db
        self._longest += 4 * max(map(len, self._catalog.documents.values()), default=0)
        functions = Functions(self._budget, self._notes, watches, self._longest)
        for name, counts, function in functions.all():
            self._allowed.add(name)
            for count in counts:
                db.create_scalar_function(name, function, count, deterministic=True)
        width = sum(len(table.columns) for table in self._catalog.tables.values())
        db.limit(apsw.SQLITE_LIMIT_COLUMN, 2 * width + 100)
        db.limit(apsw.SQLITE_LIMIT_LENGTH, min(self._longest, 2**31 - 1))
        db.limit(apsw.SQLITE_LIMIT_ATTACHED, 0)
        # Otherwise a mistyped "name" is that text.
        db.config(apsw.SQLITE_DBCONFIG_DQS_DML, 0)
        db.authorizer = self._authorize
        db.set_progress_handler(self._check_budget, _STEPS_BETWEEN_CHECKS)

    def _authorize(self, action: int, first: str | None, second: str | None, *_: object) -> int:
        if action == apsw.SQLITE_FUNCTION and str(second).lower() not in self._allowed:
            self._refused_function = str(second)
            return apsw.SQLITE_DENY
        is_internal = (
            action == apsw.SQLITE_READ
            and str(first).startswith(("sqlite_", "pragma_", "dbstat"))
            and CASE_MARK not in str(first)
        )
        reads = (apsw.SQLITE_SELECT, apsw.SQLITE_READ, apsw.SQLITE_FUNCTION, apsw.SQLITE_RECURSIVE)
        return apsw.SQLITE_OK if action in reads and not is_internal else apsw.SQLITE_DENY

    def _check_budget(self) -> bool:
        self._budget.hold(apsw.memory_used() - self._memory_before)
        return False

    def _collect(self, sql: str, rows: Rows) -> None:
        described: list[tuple[str, str | None]] = []

        def describe(cursor: apsw.Cursor, *_: object) -> bool:
            # Afterwards, a statement that gave no rows has no description.
            described.extend(cursor.get_description())
            return True

        cursor = self._db.cursor()
        cursor.exec_trace = describe
        found: Iterator[Any] = cursor.execute(sql, tuple(self._catalog.documents.values()))
        rows.columns = [_MARKED.sub("", name) for name, _ in described]
        is_compound = re.search(r"(?i)\b(UNION|INTERSECT|EXCEPT)\b", sql) is not None
        readers = [_reader(declared, is_compound) for _, declared in described]
        found = islice(found, rows.start, rows.stop)
        kept = 0
        for row in found:
            size = 4 * len(row) + sum(map(length_hint, row))
            self._budget.build(size + 12 * len(row))
            rows.rows.append([read(cell) for read, cell in zip(readers, row, strict=True)])
            if rows.is_for_reply and (kept := kept + size) > _KEPT_FOR_REPLY:
                rows.unkept = sum(1 for _ in found)

    def _explained(self, message: str) -> HaloError:
        message = clip(message, 200)
        if missing := re.match(
            r'no such column: "?(.*?)(" - should this be.*)?$', message, re.DOTALL
        ):
            return self._no_such_column(missing[1], is_quoted=bool(missing[2]))
        if joined := re.match(r"cannot join using column (.*) - ", message):
            return self._no_such_column(joined[1], is_quoted=False)
        if unknown := self._refused_function or message.partition("no such function: ")[2]:
            known = sorted(name for name in self._allowed if not name.startswith(("halo_", "-")))
            return InvalidRef(
                f"There is no function {unknown}. {suggest(unknown, known, 'Functions')}"
            )
        if "not authorized" in message or "prohibited" in message:
            return InvalidRef("SQL can only read this session's maps, with SELECT.")
        near = re.match(r'near "(.*)": syntax error', message)
        names = {folded(name) for table in self._catalog.tables.values() for name in table.names}
        if near and folded(near[1]) in names:
            return InvalidRef(f'{message}. As a column, write it in double quotes: "{near[1]}".')
        if message == "integer overflow":
            return WrongKind("The sum is past 64 bits: total(x) gives it as a float.")
        if ambiguous := message.partition("ambiguous column name: ")[2]:
            return InvalidRef(f"Two tables have {ambiguous}: give each an alias, as in a.id.")
        if "malformed JSON" in message:
            return WrongKind("A JSON function met text that is not JSON: filter by json_valid(x).")
        return InvalidRef(f"{message}. This is SQLite's SQL, with refs as its tables.")

    def _no_such_column(self, name: str, is_quoted: bool) -> UnknownHandle:
        tables = self._catalog.tables.values()
        last = name.rpartition(".")[2]
        having = [table for table in tables if folded(last) in map(folded, table.names)]
        lacking = [table for table in tables if table not in having] or tables
        advice = suggest(last, list(dict.fromkeys(n for t in lacking for n in t.names)), "Columns")
        if having:
            advice += f" {clip(having[0].ref, 60)} has {last}: name that table by an alias."
        for table in lacking:
            if not table.length:
                advice += f" {clip(table.ref, 60)} has no rows."
            elif table.names == ["line", "text"]:
                advice += f" For the data in the text, write FROM data({clip(table.ref, 60)})."
        if is_quoted:
            advice += f" For text, write '{name}'."
        return UnknownHandle(f"There is no column {name}. {advice}")


def _reader(declared: str | None, is_compound: bool) -> Callable[[Any], Any]:
    """Gives a cell back as the value that it was. A compound's types are its first part's alone."""
    if declared == columns.BOOLEAN and not is_compound:
        return lambda cell: cell if cell is None else bool(cell)
    if declared in (columns.JSON, columns.MIXED):
        return lambda cell: _parsed(cell) if str(cell).startswith(("[", "{")) else convert(cell)
    return _parsed if declared == columns.BIG_INTEGER else convert


def _parsed(cell: Any) -> Any:
    with contextlib.suppress(ValueError, TypeError):
        cell = json.loads(cell)
    return convert(cell)
