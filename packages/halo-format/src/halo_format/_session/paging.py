"""Whether a listing's pages follow on from each other, and whether the last points to more."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from halo_format._errors import InvalidRef
from halo_format._session.listings import Position, digest, plain, unit_of

_NEXT_CURSOR = ("nextcursor", "nextpagetoken", "nexttoken", "continuationtoken", "endcursor")
_NEXT = (*_NEXT_CURSOR, "next", "nextpage", "nextlink", "nexturl", "nextoffset")
_HAS_MORE = ("hasmore", "hasnextpage", "hasnext", "istruncated")
_TOTAL = ("total", "totalcount", "totalresults", "totalitems")
_DEPTH = 4
_BY_NAME = "To join just the pages that you have, name them: [A.items, B.items][]."


@dataclass
class Page:
    id: str
    position: Position
    value: Any

    @cached_property
    def items(self) -> Sequence[Any]:
        """A text's characters, or the longest array."""
        if isinstance(self.value, str | list):
            return self.value
        arrays = [each for _, each in _fields(self.value) if isinstance(each, list)]
        # Rows come before a list of names, such as that of their columns.
        return max(arrays, key=lambda each: (_holds_rows(each), len(each)), default=())

    def field(self, names: Sequence[str]) -> Any:
        return next((value for key, value in _fields(self.value) if plain(key) in names), None)


def joinable(pages: list[Page]) -> tuple[list[str], str]:
    """The ids to join, and a note on how far they go.

    Raises:
        InvalidRef: The first page is missing, or one between two others.
    """
    if [page.position[:2] for page in pages[:2]] == [("", ""), ("page", "1")]:
        # A call with no number is page 1 too, unless pages count from 0.
        pages = pages[1:] if _overlap(pages[0], pages[1]) else pages
    if not pages[0].position.is_start:
        raise InvalidRef(
            f"pages() lacks the start of the listing: call the tool for it. {_BY_NAME}"
        )
    for before, after in itertools.pairwise(pages):
        if fault := _fault_between(before, after):
            raise InvalidRef(f"pages() would be wrong: {fault}. {_BY_NAME}")
    note = f"pages() covers {len(pages)} page{'s' * (len(pages) > 1)}."
    if _points_to_more(pages):
        note += " The last one points to more, so this is not the whole listing: call the tool on."
    if _is_past_the_end(pages[-1], pages[0]):
        pages = pages[:-1]
    return [page.id for page in pages], note


def _fault_between(before: Page, after: Page) -> str | None:
    unit, value, size = after.position
    if before.position.unit not in ("", unit) and not before.position.is_start:
        return "the calls give their positions in different ways"
    if unit == "page":
        # Without a size, a call got the tool's own, which its items show.
        sizes = {before.position.size or str(len(before.items)), size or str(len(before.items))}
        if before.position.size != size and len(sizes) > 1:
            return "the pages were asked for in different sizes"
        expected = int(before.position.value or 1) + 1
        return f"page {expected} is missing" if int(value) > expected else None
    if unit == "offset":
        return _fault_in_offsets(before, int(value))
    cursors = _cursors_in(before) if unit == "cursor" else []
    if cursors and value not in map(digest, cursors):
        return "a page is missing, since one's cursor is not what the page before it gave"
    return None


def _fault_in_offsets(before: Page, offset: int) -> str | None:
    start, size = int(before.position.value or 0), before.position.size
    if isinstance(before.value, str) or not before.items:
        # Whether a text counts in characters, lines or rows is not known.
        end = start + int(size) if size else offset
    else:
        end = start + len(before.items)
    if offset > end:
        return f"the items from {end} to {offset - 1} are missing"
    return f"the pages overlap from {offset} on" if offset < end else None


def _cursors_in(page: Page) -> list[str]:
    """The cursors that a page gives for the next, alone or in a link."""
    cursor, link = page.field(_NEXT_CURSOR), page.field(_NEXT)
    if isinstance(cursor, str) and cursor:
        return [cursor]
    query = urlsplit(link).query if isinstance(link, str) and link.startswith("http") else ""
    return [value for key, value in parse_qsl(query) if unit_of(key) == "cursor"]


def _points_to_more(pages: list[Page]) -> bool:
    last = pages[-1]
    if isinstance(has_more := last.field(_HAS_MORE), bool):
        return has_more
    total = last.field(_TOTAL)
    is_short = type(total) is int and total > sum(len(page.items) for page in pages)
    return is_short or bool(last.field(_NEXT))


def _is_past_the_end(page: Page, first: Page) -> bool:
    """There a tool may leave out its array, or answer in words."""
    if isinstance(page.value, str) and not isinstance(first.value, str):
        return "\n" not in page.value.strip() and not page.value.lstrip().startswith(("{", "["))
    return bool(first.items) and not page.items


def _overlap(one: Page, other: Page) -> bool:
    """Whether an item is on both, by its id if it has one."""

    def identities(page: Page) -> set[str]:
        items = [page.items[:200]] if isinstance(page.items, str) else page.items
        return {digest(each.get("id", each) if isinstance(each, dict) else each) for each in items}

    return not identities(one).isdisjoint(identities(other))


def _holds_rows(array: list[Any]) -> bool:
    return bool(array) and isinstance(array[0], dict | list)


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    """Those outside any array, the shallow ones first."""
    level = [value]
    for _ in range(_DEPTH):
        members = [pair for each in level if isinstance(each, dict) for pair in each.items()]
        yield from members
        level = [member for _, member in members]
