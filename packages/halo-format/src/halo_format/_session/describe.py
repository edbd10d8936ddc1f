"""What a shape map says of a whole result, and of a text: its data, or else its parts."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from halo_format._errors import HaloError
from halo_format._format.nodes import kind_of
from halo_format._outlines import Outline, Part, outline_of
from halo_format._query.names import literal, preview
from halo_format._readers.reading import GLANCE_SECONDS, MOST_OF_IT, time_limit
from halo_format._session.fields import ROOT, WIDTH, Fields, Line, rows_for_sql, text_size
from halo_format._values.plain import plain_json

_OUTLINE_SECONDS = 0.3
_MAX_OUTLINED = 1_000_000
_MIN_OUTLINED_MEMBER = 2000
_MAX_FOR_JMESPATH = 20_000_000
"""The rows of a longer text take too long to build as objects, so its map leads to SQL."""
_LEAST_SHARE = 0.1
_PLURALS = {"class": "classes", "lines": "kinds of line"}


def describe_root(value: Any, *, has_text: bool, is_rounded: bool, is_page: bool) -> Line:
    describer = _Describer()
    root = describer.root(value)
    offers = []
    if has_text:
        use = (
            "with the digits that numbers here have lost"
            if is_rounded
            else "also for lines and chars"
        )
        offers.append(Line(f"text({ROOT})  the exact text, {use}"))
    if is_page:
        offers.append(Line(f"pages({ROOT})  every page so far; pages({ROOT}.x) joins their x"))
    count = root.count and root.count + len(offers)
    return replace(root, children=chain(offers, root.children), count=count)


class _Describer:
    """All the texts of one map share its time."""

    def __init__(self) -> None:
        self._seconds_left = {"data": GLANCE_SECONDS, "outline": _OUTLINE_SECONDS}
        self._fields = Fields(self._readings)

    def root(self, value: Any) -> Line:
        if isinstance(value, str):
            return Line(f"string, {text_size(value)}", self._text(value))
        if isinstance(value, dict):
            return self._fields.of_object(f"object, {_counted(len(value), 'key')}", ROOT, value)
        if isinstance(value, (list, tuple)):
            items = [self._fields.of_array(ROOT, value)] if value else []
            return Line(f"array, {_counted(len(value), 'item')}", iter(items))
        return Line(f"{kind_of(value)} {preview(value, WIDTH)}")

    def _text(self, text: str) -> Iterator[Line]:
        readings = list(self._readings(ROOT, text))
        width = max(min(len(text) // 16, 2 * WIDTH if readings else 4 * WIDTH), 1)
        head, tail = text[:width], text[-width:]
        yield Line(f"chars({ROOT}, 0, {len(head)})  head  {literal(head)}")
        yield Line(f"chars({ROOT}, -{len(tail)})  tail  {literal(tail)}")
        yield from readings
        if not readings:
            has_lines = "\n" in text.rstrip("\n")
            found = "matching lines, with their numbers" if has_lines else "matches, in context"
            yield Line(f"grep({ROOT}, 'regex')  {found}")
            if has_lines:
                yield Line(f"lines({ROOT}, 1, {min(text.count(chr(10)), 40)})  those lines")

    def _readings(self, ref: str, text: str) -> Iterator[Line]:
        from halo_format._readers.formats import glance

        found, share = None, 0.0
        with self._timed("data") as spend:
            found = glance(text, spend)
            if found and found.share >= _LEAST_SHARE:
                value, share = plain_json(found.value), found.share
        if found and share:
            title = found.title + ("" if share >= MOST_OF_IT else " in part of the text")
            yield self._data(f"data({ref})", title, value, found.is_sample, len(text))
        if share < 0.9 and (ref == ROOT or len(text) >= _MIN_OUTLINED_MEMBER):
            start = (
                text
                if len(text) <= _MAX_OUTLINED
                else text[: text.rfind("\n", 0, _MAX_OUTLINED) + 1]
            )
            outline = Outline("", [])
            with self._timed("outline") as spend:
                outline = outline_of(start or text[:_MAX_OUTLINED], spend)
            if outline.parts and not (share >= MOST_OF_IT and outline.title == "lines"):
                yield _outline(ref, outline, is_whole=start is text)

    @contextlib.contextmanager
    def _timed(self, work: str) -> Iterator[Any]:
        began = time.thread_time()
        with contextlib.suppress(HaloError):
            yield time_limit(self._seconds_left[work])
        self._seconds_left[work] -= time.thread_time() - began

    def _data(self, ref: str, title: str, value: Any, is_sample: bool, length: int) -> Line:
        if length > _MAX_FOR_JMESPATH:
            line = rows_for_sql(ref, value)
            remark = f"{title}, too large for JMESPath  (judged by the first {len(value)})"
            return replace(line, text=f"{line.text}  {remark}")
        line = self._fields.of_member(ref, value)
        shape = line.text.removeprefix(ref)
        if is_sample:
            shape = (
                shape.replace(f"[{len(value)}]", "", 1) + f"  (judged by the first {len(value)})"
            )
        return replace(line, text=f"{ref}  {title}{shape}", urgency=0.8)


def _outline(ref: str, outline: Outline, is_whole: bool) -> Line:
    """The topmost parts are chosen first, then the largest, taking each kind in turn."""
    taken: Counter[tuple[int, str]] = Counter()
    ranked = []
    for at, part in sorted(enumerate(outline.parts), key=lambda each: -each[1].weight):
        taken[part.level, part.kind] += 1
        ranked.append((part.level, taken[part.level, part.kind], at))
    lines = (
        Line(f"{outline.parts[at].ref(ref)}  {_part(outline.parts[at])}", position=at)
        for *_, at in sorted(ranked)
    )
    kinds = Counter(part.kind for part in outline.parts)
    summary = ", ".join(_counted(count, kind) for kind, count in kinds.items())
    summary = summary if outline.title == "lines" else f"{outline.title}, {summary}"
    summary += "" if is_whole else "  (in its first megabyte)"
    return Line(f"outline({ref})  {summary}", lines, len(outline.parts), f"outline({ref})")


def _part(part: Part) -> str:
    if part.kind == "file":
        return f"{preview(part.name, 100)}  +{part.counts['added']} -{part.counts['removed']}"
    if part.kind == "folder":
        return f"{part.counts['count']} in {literal(part.name[-100:])}"
    if part.kind == "lines":
        return f"{part.counts['count']} like {preview(part.name, 110)}"
    if part.kind == "heading":
        return f"{'#' * part.level} {preview(part.name, WIDTH)}"
    return (
        f"{'. ' * (part.level - 1) * (part.kind != 'error')}{part.kind} {preview(part.name, 140)}"
    )


def _counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {'kind of line' if noun == 'lines' else noun}"
    return f"{count} {_PLURALS.get(noun, f'{noun}s')}"
