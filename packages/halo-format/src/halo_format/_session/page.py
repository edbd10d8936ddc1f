"""One page of a listing: its items, and what it says of the pages after it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from halo_format._session.listings import Position, plain, unit_of

Path = tuple[str, ...]

_NEXT_CURSOR = ("nextcursor", "nextpagetoken", "nexttoken", "continuationtoken", "endcursor")
_NEXT = (*_NEXT_CURSOR, "next", "nextpage", "nextlink", "nexturl", "nextoffset", "nextmarker")
_HAS_MORE = ("hasmore", "hasnextpage", "hasnext", "istruncated")
_TOTAL = ("total", "totalcount", "totalresults", "totalitems", "totalelements", "totalsize")
_IDS = ("id", "uuid", "sha", "key", "number")
_DEPTH = 8


@dataclass(frozen=True)
class Page:
    id: str
    position: Position
    value: Any
    items: Sequence[Any] | None
    """Its array, or its text. None if it has none where the first page does."""

    @property
    def ids(self) -> set[str]:
        """Empty unless each of its items has one of its own."""
        rows = [item for item in self.items or () if isinstance(item, dict)]
        key = next((key for key in _IDS if rows and key in rows[0]), None)
        ids = {repr(row[key]) for row in rows if key in row}
        return ids if len(ids) == len(rows) else set()

    @property
    def has_more(self) -> bool | None:
        """None if it doesn't say."""
        if isinstance(flag := self._field(_HAS_MORE), bool):
            return flag
        fields = {plain(path[-1]): value for path, value in _fields(self.value)}
        if pointers := [value for name, value in fields.items() if name in _NEXT]:
            return any(pointers)
        # Some tools give the next cursor under the name that the call takes it by.
        cursors = [value for name, value in fields.items() if unit_of(name) in ("cursor", "offset")]
        return (
            any(isinstance(each, str) and each and not each.isdigit() for each in cursors) or None
        )

    @property
    def total(self) -> int | None:
        total = self._field(_TOTAL)
        return total if type(total) is int else None

    @property
    def next_cursors(self) -> list[str]:
        """Those that it gives for the next page, alone or in a link."""
        cursor, link = self._field(_NEXT_CURSOR), self._field(_NEXT)
        if isinstance(cursor, str) and cursor:
            return [cursor]
        query = urlsplit(link).query if isinstance(link, str) and link.startswith("http") else ""
        return [value for key, value in parse_qsl(query) if unit_of(key) == "cursor"]

    def _field(self, names: Sequence[str]) -> Any:
        return next(
            (value for path, value in _fields(self.value) if plain(path[-1]) in names), None
        )


def read_pages(positions: dict[str, Position], values: list[Any]) -> list[Page]:
    """The first page shows where the items are: in its longest array of rows."""
    first = values[0]
    arrays = {path: each for path, each in _fields(first) if isinstance(each, list)}
    path = max(arrays, key=lambda at: (_holds_rows(arrays[at]), len(arrays[at])), default=())
    pages = []
    for (id, position), value in zip(positions.items(), values, strict=True):
        # The SDK sends a list as one block an item, so a list of one arrives as its item.
        if isinstance(first, list) and isinstance(value, dict) and _is_like(value, first):
            value = [value]
        items, expected = _at(value, path), _at(first, path)
        if isinstance(items, dict):
            items, expected = [items], [expected]
        pages.append(Page(id, position, value, items if type(items) is type(expected) else None))
    return pages


def _is_like(value: dict[str, Any], rows: list[Any]) -> bool:
    return any(isinstance(row, dict) and row.keys() == value.keys() for row in rows)


def _holds_rows(array: list[Any]) -> bool:
    return bool(array) and isinstance(array[0], dict | list)


def _at(value: Any, path: Path) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str | list | dict) else None


def _fields(value: Any) -> Iterator[tuple[Path, Any]]:
    """Those outside any array, the shallow ones first."""
    level: list[tuple[Path, Any]] = [((), value)]
    for _ in range(_DEPTH):
        objects = [(path, each) for path, each in level if isinstance(each, dict)]
        level = [((*path, key), member) for path, each in objects for key, member in each.items()]
        yield from level
