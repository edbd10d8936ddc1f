"""Values that stay in the store, and are read only as far as they are needed."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from halo_format._errors import HaloError
from halo_format._format.canonical import utf16_order
from halo_format._format.nodes import Branch, decode, kind_of
from halo_format._format.store import Store, read_bytes, verified
from halo_format._values.layout import BIG_INTEGERS, SUMMARY, position_of

MISSING: Any = object()
_MAX_BATCH = 64


class Reader:
    """Verifies every node that it reads, and remembers which they were."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.children: dict[str, list[str]] = {}
        """The nodes read so far, each with its children."""
        self.bytes_read = 0
        self.on_read: Callable[[int], None] = lambda size: None

    def open(self, handle: str) -> Any:
        """A leaf's value, or a `Stored`."""
        return self._open(handle, read_bytes(self._store, [handle])[0])

    def open_each(self, handles: Sequence[str], batch: int = 2) -> Iterator[Any]:
        """In growing batches: a page reads little ahead, and a scan takes few round trips."""
        at = 0
        while some := handles[at : at + batch]:
            for handle, data in zip(some, read_bytes(self._store, some), strict=True):
                yield self._open(handle, data)
            at += batch
            batch = min(batch * 4, _MAX_BATCH)

    def _open(self, handle: str, data: bytes | None) -> Any:
        data = verified(handle, data)
        node = decode(data)
        if handle not in self.children:
            self.children[handle] = list(node["branches"].values()) if node["k"] == "b" else []
            self.bytes_read += len(data)
        self.on_read(len(data))
        if node["k"] == "l":
            return node["value"]
        try:
            if node["summary"] == BIG_INTEGERS:
                children = [node["branches"]["value"], node["branches"]["at"]]
                return _restore_integers(*self.open_each(children))
            return Stored(self, handle, node)
        except (LookupError, TypeError, ValueError):
            raise _malformed(handle) from None


class Stored:
    """A large object, array or string. A branch that no session wrote reads as an object."""

    def __init__(self, reader: Reader, handle: str, node: Branch) -> None:
        self._reader, self._handle, self._branches = reader, handle, node["branches"]
        summary = SUMMARY.fullmatch(node["summary"])
        self.kind = summary["kind"] if summary else "object"
        self._length = int(summary["length"]) if summary else len(self._branches)
        self.has_nulls = bool(summary and summary["nulls"])
        self._in_parts = bool(summary and summary["parts"])
        self._names = list(self._branches)
        if self._in_parts or self.kind != "object":
            self._names.sort(key=position_of)
            self._starts = [*map(position_of, self._names), self._length]
        else:
            self._starts = [*range(len(self._names)), self._length]
        is_dense = self._starts == list(range(len(self._names) + 1)) and self.kind != "string"
        is_ordered = self._starts[0] == 0 and self._starts == sorted(set(self._starts))
        if not (is_ordered if self._in_parts else is_dense):
            raise _malformed(handle)

    def __len__(self) -> int:
        return self._length

    def get(self, key: str) -> Any:
        """An object's member, or `MISSING`."""
        if self._in_parts:
            return member_of(self._part_holding(key), key)
        return self._reader.open(self._branches[key]) if key in self._branches else MISSING

    def keys(self) -> list[str]:
        if not self._in_parts:
            return list(self._names)
        parts = self._parts(0, len(self._names), _MAX_BATCH)
        return [key for part in parts for key in part.keys()]  # noqa: SIM118

    def keys_near(self, key: str) -> list[str]:
        """Some of an object's keys, for suggestions, without reading all of it."""
        if not self._in_parts:
            return list(self._names)
        part = self._part_holding(key)
        return part.keys_near(key) if isinstance(part, Stored) else list(part)

    def pieces(self, start: int, stop: int, batch: int = 2) -> Iterator[Any]:
        """Successive strings, lists or dicts that hold this range. Members may be `Stored`."""
        if start >= stop:
            return
        first, last = bisect_right(self._starts, start) - 1, bisect_right(self._starts, stop - 1)
        if self._in_parts:
            for at, part in enumerate(self._parts(first, last, batch), first):
                offset = self._starts[at]
                yield from pieces_of(part, max(start - offset, 0), stop - offset, batch)
            return
        names = self._names[first:last]
        members = self._reader.open_each([self._branches[name] for name in names], batch)
        for name, member in zip(names, members, strict=True):
            yield {name: member} if self.kind == "object" else [member]

    def _parts(self, first: int, last: int, batch: int = 2) -> Iterator[Any]:
        handles = [self._branches[name] for name in self._names[first:last]]
        for at, part in enumerate(self._reader.open_each(handles, batch), first):
            if kind(part) != self.kind or len(part) != self._starts[at + 1] - self._starts[at]:
                raise _malformed(self._handle)
            yield part

    def _part_holding(self, key: str) -> Any:
        separators = [utf16_order(name.partition(":")[2]) for name in self._names]
        at = max(bisect_right(separators, utf16_order(key)) - 1, 0)
        return next(self._parts(at, at + 1))


@dataclass(frozen=True)
class Window:
    """A range of an array, a string or an object's members, not yet read."""

    source: Any
    start: int
    stop: int
    drops_nulls: bool = False
    """As a JMESPath slice does."""
    as_fields: bool = False
    """To be answered with sub-refs."""


def kind(value: Any) -> str:
    """The JSON type of a value, stored or not."""
    if isinstance(value, Window):
        return kind(value.source)
    return value.kind if isinstance(value, Stored) else kind_of(value)


def member_of(value: Stored | dict[str, Any], key: str) -> Any:
    return value.get(key) if isinstance(value, Stored) else value.get(key, MISSING)


def item_of(array: Any, index: int) -> Any:
    """An array's item, or `MISSING`."""
    if not -len(array) <= index < len(array):
        return MISSING
    index %= len(array)
    return next(pieces_of(array, index, index + 1))[0]


def pieces_of(value: Any, start: int, stop: int, batch: int = 2) -> Iterator[Any]:
    if isinstance(value, Stored):
        return value.pieces(start, min(stop, len(value)), batch)
    if start == 0 and stop >= len(value):
        return iter([value])
    if isinstance(value, dict):
        return iter([dict(list(value.items())[start:stop])])
    return iter([value[start:stop]])


def all_pieces(value: Any) -> Iterator[Any]:
    """The pieces of a whole value or window, for a reader that will go to the end."""
    if not isinstance(value, Window):
        return pieces_of(value, 0, len(value), _MAX_BATCH)
    pieces = pieces_of(value.source, value.start, value.stop, _MAX_BATCH)
    if not value.drops_nulls:
        return pieces
    return ([item for item in piece if item is not None] for piece in pieces)


def load(value: Any) -> Any:
    """The whole value, in memory."""
    if type(value) is not Stored and type(value) is not Window:
        return value
    if kind(value) == "string":
        return "".join(all_pieces(value))
    whole: Any = {} if kind(value) == "object" else []
    for piece in all_pieces(value):
        # A stored member always comes in a piece of its own.
        if isinstance(piece, dict):
            whole |= piece if len(piece) != 1 else {key: load(piece[key]) for key in piece}
        else:
            whole += piece if len(piece) != 1 else [load(piece[0])]
    return whole


def settled(value: Any) -> Any:
    """A window, read. Any other value stays as it is, in the store or not."""
    return load(value) if type(value) is Window else value


def _restore_integers(value: Any, paths: list[list[Any]]) -> Any:
    holder = [value]
    for path in paths:
        parent, step = holder, 0
        for next_step in path:
            parent, step = parent[step], next_step
        parent[step] = int(parent[step])
    return holder[0]


def _malformed(handle: str) -> HaloError:
    return HaloError(f"malformed node: the children of {handle} are not what its summary says")
