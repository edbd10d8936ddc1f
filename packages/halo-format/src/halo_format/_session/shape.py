"""The shape map: what a model is shown in place of a large result."""

import heapq
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from halo_format._query.names import clip, identifier, literal
from halo_format._session.outline import ROOT, Line, describe_root

MAX_MAP_BYTES = 3000
_FULL_DETAIL_BYTES = 1024
_CLOSED = "  …"
_MAX_MISFITS = 12
_ID_GROWTH = 8
"""An outline is made before its id is known, and the id may gain this many characters."""


def outline(value: Any, size: int, replaced: int, tool: str, name: str | None) -> str:
    """A shape map without its opening words, with `ROOT` where the id belongs.

    `size` is the length of the value's JSON, and `replaced` that of what the map stands in for.
    """
    id_width = len(literal(name or "m").encode()) + _ID_GROWTH
    room = min(MAX_MAP_BYTES, replaced - 1, max(replaced // 2, _FULL_DETAIL_BYTES))
    room -= len("[halo] map : ") + id_width

    def cost(text: str) -> int:
        return len(text.encode()) + text.count(ROOT) * (id_width - 3) + 1

    root = describe_root(value)
    source = f", {_bytes(size)}, from {identifier(clip(tool, 60))}"
    header = root.text + source
    if cost(header) > room:
        return root.text
    if cost(advised := f"{header}. Read parts, or query it, with halo_fetch.") <= room // 4:
        header = advised
    top = _Shown(Line(header, root.children, root.count, root.rest))
    room -= cost(header) + cost(top.omission())
    _choose(top, room, cost)
    return "\n".join(top.lines()) if room >= 0 else header


def render(id: str, outlined: str) -> str:
    return f"[halo] map {literal(id)}: {outlined.replace(ROOT, identifier(id))}"


@dataclass
class _Shown:
    line: Line
    depth: float = 0
    children: list["_Shown"] = field(default_factory=list)

    def omission(self) -> str:
        left = self.line.count - len(self.children)
        return f"  … {left} more not shown: {self.line.rest}" if left > 0 else ""

    def lines(self) -> Iterator[str]:
        is_closed = self.line.count and not self.children
        yield f"  {self.line.text}{_CLOSED if is_closed else ''}" if self.depth else self.line.text
        for child in self.children:
            yield from child.lines()
        if self.omission() and (self.children or not self.depth):
            yield self.omission()


def _choose(top: _Shown, room: int, cost: Callable[[str], int]) -> None:
    """Shallow lines come before deep ones, but a long run of siblings gives way in the end."""
    order = itertools.count()
    queue = [(0.0, next(order), top)]
    misfits = 0
    while queue and misfits < _MAX_MISFITS:
        priority, _, parent = heapq.heappop(queue)
        if (line := next(parent.line.children, None)) is None:
            continue
        # A line that has any of its children shown also says how many are not.
        reserved = cost(parent.omission()) if parent.children or parent is top else 0
        parent.children.append(child := _Shown(line, priority + 1))
        needed = (
            cost(f"  {line.text}{_CLOSED * bool(line.count)}") + cost(parent.omission()) - reserved
        )
        if needed <= room:
            room -= needed
            heapq.heappush(queue, (child.depth - line.urgency, next(order), child))
        else:
            parent.children.pop()
            misfits += 1
        heapq.heappush(queue, (priority + (0.03 if parent is top else 0.06), next(order), parent))


def _bytes(size: int) -> str:
    if size < 10_000:
        return f"{size} bytes"
    return f"{size / 1e3:.0f} KB" if size < 1e6 else f"{size / 1e6:.1f} MB"
