"""The shape map: what a model is shown in place of a large result."""

import heapq
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from halo_format._session.fields import ROOT, Line
from halo_format._values.names import clip, identifier, literal

MAX_MAP_BYTES = 3000
_FULL_DETAIL_BYTES = 1024
_CLOSED = "  …"
_MAX_MISFITS = 12
_MAX_NAMED = 40
_MAX_NAME_LENGTH = 100
_MAX_NAMES_LENGTH = 400
_ID_GROWTH = 8
"""A draft is made before its id is known, and the id may gain this many characters."""


def draft(root: Line, size: int, replaced: int, origin: tuple[str, str], name: str | None) -> str:
    """A shape map without its opening words, with `ROOT` where the id belongs.

    `size` is the length of the value's JSON, and `replaced` that of what the map stands in for.
    """
    id_width = len(literal(name or "m").encode()) + _ID_GROWTH
    room = min(MAX_MAP_BYTES, replaced - 1, max(replaced // 2, _FULL_DETAIL_BYTES))
    room -= len("[halo] map : ") + id_width

    def cost(text: str) -> int:
        return len(text.encode()) + text.count(ROOT) * (id_width - 3) + 1

    server, tool = origin
    source = f", {_bytes(size)}, from {identifier(clip(tool, 60))}"
    source += f" on {identifier(clip(server, 60))}" if server else ""
    header = root.text + source
    if cost(header) > room:
        return root.text
    if cost(advised := f"{header}. Read parts, or query it, with halo_fetch.") <= room // 4:
        header = advised
    top = _Shown(replace(root, text=header))
    room -= cost(header) + cost(top.omission())
    _choose(top, room, cost)
    return "\n".join(top.lines()) if room >= 0 else header


def render(id: str, drafted: str) -> str:
    return f"[halo] map {literal(id)}: {drafted.replace(ROOT, identifier(id))}"


@dataclass
class _Shown:
    line: Line
    depth: float = 0
    children: list["_Shown"] = field(default_factory=list)
    misfits: list[int] = field(default_factory=list)
    """The positions of the children that there was no room for."""

    def omission(self) -> str:
        left = self.line.count - len(self.children)
        if left <= 0:
            return ""
        listed = ""
        if left <= _MAX_NAMED and (names := self._names):
            untried = names[len(self.children) + len(self.misfits) :]
            listed = ", ".join(filter(None, [*(names[at] for at in self.misfits), *untried]))
        listed = f" ({listed})" if 0 < len(listed) <= _MAX_NAMES_LENGTH else ""
        return f"  … {left} more{listed} not shown: {self.line.rest}"

    @cached_property
    def _names(self) -> list[str]:
        """One for each child. Lines that stand before the fields have none."""
        names = self.line.names
        if not names or max(map(len, names)) > _MAX_NAME_LENGTH:
            return []
        return [""] * (self.line.count - len(names)) + [*map(identifier, names)]

    def lines(self) -> Iterator[str]:
        is_closed = self.line.count and not self.children
        yield f"  {self.line.text}{_CLOSED if is_closed else ''}" if self.depth else self.line.text
        for child in sorted(self.children, key=lambda each: each.line.position):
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
            parent.misfits.append(len(parent.children) + len(parent.misfits))
            misfits += 1
        heapq.heappush(queue, (priority + (0.03 if parent is top else 0.06), next(order), parent))


def _bytes(size: int) -> str:
    if size < 10_000:
        return f"{size} bytes"
    return f"{size / 1e3:.0f} KB" if size < 1e6 else f"{size / 1e6:.1f} MB"
