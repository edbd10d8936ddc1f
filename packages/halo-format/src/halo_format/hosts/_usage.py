"""Counting what Halo kept out of a model's context, and what that cost."""

import contextlib
import dataclasses
import datetime
import json
import logging
import weakref
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from halo_format._errors import too_new
from halo_format._format.store import Store
from halo_format._session.records import MapInfo
from halo_format._session.session import DEFAULT_MAX_BYTES, HaloSession
from halo_format._stores.memory import MemoryStore
from halo_format._stores.protocol import CountingStore
from halo_format._values.plain import clean_text
from halo_format.hosts._tool import FETCH_TOOL

logger = logging.getLogger("halo_format")

VERSION = 1
"""A total's key in a store is the JSON of `[VERSION, *_LABELS, measure]`."""
_LABELS = ("session", "day", "server", "tool")
_MEASURES = ("results", "received", "shown", "fetches", "fetched", "left_alone")
_in_memory: "weakref.WeakKeyDictionary[Store, MemoryStore]" = weakref.WeakKeyDictionary()
"""The totals of stores that keep none."""


@dataclasses.dataclass(frozen=True)
class Usage:
    """Totals for the results that Halo stored, in bytes of the text that a model reads.

    A label is empty if it is unknown, or if the totals span all of its values.
    """

    session: str = ""
    day: str = ""
    """In UTC, as `2026-01-31`."""
    server: str = ""
    tool: str = ""
    results: int = 0
    received: int = 0
    """What the model would have read without Halo."""
    shown: int = 0
    """What the model got in its place."""
    fetches: int = 0
    """The calls of the fetch tool that read these results."""
    fetched: int = 0
    """Their replies. A ref that reads the results of several tools is shared evenly."""
    left_alone: int = 0
    """The large results that got no map, because another of the host's hooks may change them."""

    @property
    def saved(self) -> int:
        """Below zero where Halo cost more than it saved."""
        return self.received - self.shown - self.fetched


def usage(
    store: Store,
    *,
    session: str | None = None,
    since: datetime.date | None = None,
    by: Sequence[str] = _LABELS,
) -> list[Usage]:
    """The totals that gates have counted in a store, in the order of their labels.

    Args:
        session: Only this session's.
        since: Only from this day on.
        by: Which of `session`, `day`, `server` and `tool` to keep apart.

    Raises:
        StoreError: The store could not be read, or its totals are of a newer version.
        ValueError: `by` names something else.
    """
    if not set(by) <= set(_LABELS):
        raise ValueError(f"by must be a list of any of {', '.join(_LABELS)}, got {by!r}")
    first_day = since.isoformat()[:10] if since else ""
    groups: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for key, count in _counts_of(store).read_counts().items():
        labels = _read_key(key)
        if labels and labels["day"] >= first_day and session in (None, labels["session"]):
            group = tuple(labels[name] if name in by else "" for name in _LABELS)
            groups[group][labels["measure"]] += count
    rows: list[tuple[Any, ...]] = [
        (*group, *(totals[name] for name in _MEASURES)) for group, totals in groups.items()
    ]
    return [Usage(*row) for row in sorted(rows)]


def count_result(
    session: HaloSession, ts: str, server: str | None, tool: str, received: int, shown: int
) -> None:
    _add(session, ts, {(server or "", tool): Counter(results=1, received=received, shown=shown)})


def count_left_alone(session: HaloSession, server: str | None, tool: str) -> None:
    now = datetime.datetime.now(datetime.timezone.utc).isoformat()
    _add(session, now, {(server or "", tool): Counter(left_alone=1)})


def count_fetch(
    session: HaloSession,
    ts: str,
    total: int,
    sizes: Mapping[str, int],
    maps: Mapping[str, Sequence[MapInfo]],
) -> None:
    """Share a reply's `total` bytes between tools, by each ref's size and the maps that it read."""
    totals: defaultdict[tuple[str, str], Counter[str]] = defaultdict(lambda: Counter(fetches=1))
    left = total
    for ref, size in sizes.items():
        infos = maps.get(ref, ())
        origins = sorted({(info.server or "", info.tool) for info in infos})
        for origin in origins or [("", FETCH_TOOL)]:
            share = size // max(len(origins), 1)
            totals[origin]["fetched"] += share
            left -= share
            if infos and all(info.is_cut for info in infos):
                # Without Halo the model would have had to ask for this too, from the host's file.
                totals[origin]["received"] += share
    # The reply's own punctuation, and what the shares rounded off.
    totals[next(iter(totals), ("", FETCH_TOOL))]["fetched"] += left
    _add(session, ts, totals)


def _add(session: HaloSession, ts: str, totals: Mapping[tuple[str, str], Counter[str]]) -> None:
    """It raises nothing: the model's result matters more than its count."""
    start = (VERSION, session.name, _day(ts))
    counts = {
        json.dumps([*start, clean_text(str(server)), clean_text(str(tool)), measure]): count
        for (server, tool), measures in totals.items()
        for measure, count in measures.items()
    }
    try:
        _counts_of(session.store).add_counts(counts)
    except Exception as error:
        logger.warning("Halo could not update its totals: %s", type(error).__name__)


def _read_key(key: str) -> dict[str, str] | None:
    """None if it is damaged."""
    with contextlib.suppress(ValueError, TypeError):
        version, *parts = json.loads(key)
        if version > VERSION:
            raise too_new("the store's totals are", version, VERSION)
        return dict(zip((*_LABELS, "measure"), map(str, parts), strict=True))
    return None


def _day(ts: str) -> str:
    try:
        moment = datetime.datetime.fromisoformat(ts.replace("Z", "+00:00"))
    except ValueError:
        moment = datetime.datetime.now(datetime.timezone.utc)
    return (moment.astimezone(datetime.timezone.utc) if moment.tzinfo else moment).isoformat()[:10]


def _counts_of(store: Store) -> CountingStore:
    if isinstance(store, CountingStore):
        return store
    # A store that cannot be a weak key goes uncounted.
    with contextlib.suppress(TypeError):
        return _in_memory.setdefault(store, MemoryStore(max_bytes=DEFAULT_MAX_BYTES))
    return MemoryStore()
