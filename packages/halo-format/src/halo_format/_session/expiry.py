"""Letting a session's old results go, and with them what its log says of them."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, TypeVar

from halo_format._session.log import AuditEntry, erased, hash_of, maps_named, next_entry, read_entry
from halo_format._session.records import Record
from halo_format._stores.protocol import ExpiringStore, Rewrite

_SECONDS_A_DAY = 86_400
# Making room takes a `gc`, which is slow in a full store, so it is made a tenth at a time.
_SHARE_KEPT = 0.9
_ENTRIES_A_STEP = 200
_ENTRIES_A_TURN = 25

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Retention:
    """How long a session keeps its maps and its log, and how many bytes of them."""

    days: int = 7
    max_bytes: int = 10**9


@dataclass(frozen=True)
class _Logged:
    stored: bytes
    entry: AuditEntry
    id: str
    """The map that it ingested, if that is still there."""
    size: int
    """Of that map."""


def expire(store: ExpiringStore, session: str, retention: Retention) -> Iterator[list[str]]:
    """Drop what is too old, and the oldest if the rest is too large, leaving the nodes to `gc`.

    It works in short steps, and gives the ids that each has dropped. The log verifies after every
    step, so the caller may stop at any.

    Raises:
        HaloError: The store is damaged, or could not be read or written.
    """
    # In this order, so that the log names no map that is too new to be among the records.
    stored = store.read_log(session)
    records = {id: data for id, data in store.get_maps(session).items() if data is not None}
    sizes = Record.sizes(records)
    excess = sum(sizes.values()) + sum(map(len, stored)) - retention.max_bytes
    if not stored or (excess <= 0 and not _is_old(read_entry(stored[0]), retention)):
        return
    log = [_logged(each, sizes) for each in _in_turns(stored)]
    gone = log[: _count_to_delete(log, retention, excess)]
    kept = sizes.keys() - {each.id for each in gone}

    def step(ids: list[str], rewrites: list[Rewrite], **details: Any) -> bool:
        now = datetime.now(timezone.utc).isoformat()
        entry = next_entry(session, now, "expire", {"ids": ids, **details}, erasable=True)
        return store.expire(session, ids, rewrites, entry)

    # First, since whoever finds nothing to delete looks no further.
    erasures = [
        Rewrite(each.entry.number, each.stored, erased(each.stored))
        for each in _in_turns(log[len(gone) :])
        if not maps_named(each.entry) <= kept and erased(each.stored) != each.stored
    ]
    for at in range(0, len(erasures), _ENTRIES_A_STEP):
        changes = erasures[at : at + _ENTRIES_A_STEP]
        if not step([], changes, erased=[each.number for each in changes]):
            return
    for at in range(0, len(gone), _ENTRIES_A_STEP):
        lot = gone[at : at + _ENTRIES_A_STEP]
        ids = [each.id for each in lot if each.id]
        deletions = [Rewrite(each.entry.number, each.stored, None) for each in lot]
        if not step(ids, deletions, start=[lot[-1].entry.number + 1, hash_of(lot[-1].stored)]):
            return
        yield ids


def days_since(timestamp: str) -> float:
    """Below zero if the time cannot be read."""
    with contextlib.suppress(ValueError):
        then = datetime.fromisoformat(timestamp.replace("Z", "+00:00")).astimezone()
        return (datetime.now(timezone.utc) - then).total_seconds() / _SECONDS_A_DAY
    return -1


def _in_turns(items: list[_Item]) -> Iterator[_Item]:
    """Without these pauses, a call on another thread would wait 5 ms after each read or write."""
    for at, item in enumerate(items):
        if at % _ENTRIES_A_TURN == 0:
            time.sleep(0)
        yield item


def _logged(stored: bytes, sizes: dict[str, int]) -> _Logged:
    entry = read_entry(stored)
    id = entry.details.get("id") if entry.event == "ingest" else None
    return _Logged(stored, entry, id, sizes[id]) if id in sizes else _Logged(stored, entry, "", 0)


def _is_old(entry: AuditEntry, retention: Retention) -> bool:
    """An entry from a clock that was far ahead must not hold back all that follow it."""
    return abs(days_since(entry.ts)) >= retention.days


def _count_to_delete(log: list[_Logged], retention: Retention, excess: int) -> int:
    """How many of the oldest entries go, each with its map."""
    young = (at for at, each in enumerate(_in_turns(log)) if not _is_old(each.entry, retention))
    count = next(young, len(log))
    if excess <= 0:
        return count
    # The newest map is never dropped for its size, since a model may be about to read it.
    newest = max((at for at, each in enumerate(log) if each.id), default=len(log))
    if sum(len(each.stored) for each in log[newest + 2 :]) > retention.max_bytes:
        newest = len(log)
    excess += round(retention.max_bytes * (1 - _SHARE_KEPT))
    too_many = 0
    while excess > 0 and too_many < newest:
        excess -= len(log[too_many].stored) + log[too_many].size
        too_many += 1
    return max(count, too_many)
