"""Which parts of a map were read, according to the audit log."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from halo_format._errors import HaloError
from halo_format._format.nodes import is_handle
from halo_format._format.store import Store, read_node
from halo_format._session.log import AuditEntry
from halo_format._session.records import Record
from halo_format._values.layout import SUMMARY, position_of
from halo_format._values.names import identifier, step


@dataclass(frozen=True)
class Coverage:
    """A part of a map, and whether all, part or none of it was read.

    The unit is the node, so a small value that shares a node with one that was read counts as
    read too. Only a part that was read in part has `parts`.
    """

    ref: str
    read: Literal["all", "part", "none"]
    parts: tuple["Coverage", ...] = ()


@dataclass(frozen=True)
class _Range:
    start: int
    stop: int
    read: Literal["all", "none"]


def cover(store: Store, id: str, record: Record, entries: Iterable[AuditEntry]) -> Coverage:
    walk = _Walk(store)
    try:
        for read in (read for entry in entries for read in entry.details.get("reads", ())):
            if id in read["maps"] or any(map(is_handle, read["maps"])):
                walk.nodes.update(read["nodes"])
                walk.trees.update(read["trees"])
    except (KeyError, TypeError):
        raise HaloError("the audit log has a malformed entry") from None
    value = walk.cover(identifier(id), record.root)
    text = walk.cover(f"text({identifier(id)})", record.text)
    if "all" in (value.read, text.read):
        return Coverage(value.ref, "all")
    return value if text.read == "none" else Coverage(value.ref, "part", (*value.parts, text))


class _Walk:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.nodes: set[str] = set()
        self.trees: set[str] = set()

    def cover(self, ref: str, handle: str) -> Coverage:
        if handle in self.trees or handle not in self.nodes:
            return Coverage(ref, "all" if handle in self.trees else "none")
        kind, found = self._parts(ref, handle, 0, 0)
        parts = tuple(_name(ref, kind, each) for each in _joined(found))
        states = {part.read for part in parts}
        if states in ({"all"}, {"none"}, set()):
            return Coverage(ref, states.pop() if states else "none")
        return Coverage(ref, "part", parts)

    def _parts(
        self, ref: str, handle: str, start: int, stop: int
    ) -> tuple[str, list[Coverage | _Range]]:
        """The members and ranges under a branch that was read, through any levels of index."""
        node = read_node(self._store, handle)
        if node["k"] == "l" or not (summary := SUMMARY.fullmatch(node["summary"])):
            return "", [_Range(start, stop, "none")] if stop else []
        kind, branches = summary["kind"], node["branches"]
        if not summary["parts"]:
            keys = {name: name if kind == "object" else start + int(name) for name in branches}
            return kind, [self.cover(ref + step(keys[name]), branches[name]) for name in branches]
        children = sorted((start + position_of(name), branches[name]) for name in branches)
        ends = [at for at, _ in children[1:]] + [start + int(summary["length"])]
        found: list[Coverage | _Range] = []
        for (at, child), end in zip(children, ends, strict=True):
            if child in self.trees or child not in self.nodes:
                found.append(_Range(at, end, "all" if child in self.trees else "none"))
            else:
                found += self._parts(ref, child, at, end)[1]
        return kind, found


def _joined(parts: list[Coverage | _Range]) -> list[Coverage | _Range]:
    joined: list[Coverage | _Range] = []
    for part in parts:
        last = joined[-1] if joined else None
        if isinstance(part, _Range) and isinstance(last, _Range) and part.read == last.read:
            joined[-1] = _Range(last.start, part.stop, part.read)
        else:
            joined.append(part)
    return joined


def _name(ref: str, kind: str, part: Coverage | _Range) -> Coverage:
    if isinstance(part, Coverage):
        return part
    if kind == "object":
        return Coverage(f"slice({ref}, {part.start}, {part.stop})", part.read)
    return Coverage(f"{ref}[{part.start}:{part.stop}]", part.read)
