"""Whether a listing's pages follow on from each other, and whether they reach its end."""

import itertools

from halo_format._errors import InvalidRef
from halo_format._query.paths import Pages
from halo_format._session.listings import UNKNOWN, digest
from halo_format._session.page import Page

BY_NAME = "To join just the pages that you were shown, name them: [A.items, B.items][]."


def joinable(pages: list[Page]) -> Pages:
    """The pages to join, and a note on how far they go.

    Raises:
        InvalidRef: A page is missing, holds no items, or overlaps another.
    """
    if not pages[0].position.is_start and pages[0].position.unit != UNKNOWN:
        raise _wrong("the first page has no map")
    kept = pages[:1]
    for page in pages[1:]:
        # Past the end a tool may leave out its array, or answer in words.
        if page.items is None and (page is not pages[-1] or kept[-1].has_more):
            raise _wrong(f"call {pages.index(page) + 1} of the listing gave no items, so repeat it")
        if page.items is None:
            break
        if page.ids and page.ids == kept[-1].ids:
            # Page 0 and page 1 may be the same, and a page past the end may repeat the last.
            kept.pop()
        elif fault := _fault_between(kept[-1], page):
            raise _wrong(fault)
        kept.append(page)
    ids = [page.ids for page in kept]
    if len(set().union(*ids)) < sum(map(len, ids)):
        raise _wrong("the pages overlap, since one item's id is on two of them")
    note = f"pages() covers {len(kept)} page{'s' * (len(kept) > 1)}.{_about_the_end(kept)}"
    return Pages([page.id for page in kept], note, _is_cut_anywhere(kept))


def _wrong(fault: str) -> InvalidRef:
    return InvalidRef(f"pages() would be wrong: {fault}. {BY_NAME}")


def _fault_between(before: Page, after: Page) -> str | None:
    unit, value, size = after.position
    if before.position.unit not in ("", unit) and not before.position.is_start:
        return "the calls give their positions in different ways"
    if after.items and after.items == before.items:
        return "two pages are the same"
    if unit == "page":
        # Without a size, a call got the tool's own, which its items show.
        count = str(len(before.items or ()))
        if (before.position.size or count) != (size or count):
            return "the pages were asked for in different sizes"
        expected = int(before.position.value or 1) + 1
        return f"page {expected} is missing" if int(value) > expected else None
    if unit == "offset":
        return _fault_in_offsets(before, int(value))
    cursors = before.next_cursors if unit == "cursor" else []
    if cursors and value not in map(digest, cursors):
        return "a page is missing, since one's cursor is not what the page before it gave"
    return None


def _fault_in_offsets(before: Page, offset: int) -> str | None:
    start, size = int(before.position.value or 0), before.position.size
    if isinstance(before.items, list):
        end = start + len(before.items)
    else:
        # Whether a text counts in characters, lines or rows is not known.
        end = start + int(size) if size else offset
    if offset > end:
        return f"the items from {end} to {offset - 1} are missing"
    return f"the pages overlap from {offset} on" if offset < end else None


def _about_the_end(pages: list[Page]) -> str:
    """Nothing, only if the pages show that they are the whole listing."""
    last, counts = pages[-1], [len(page.items or ()) for page in pages]
    are_rows = isinstance(last.items, list)
    if are_rows and last.total is not None and last.total > sum(counts):
        return f" They hold {sum(counts)} of {last.total} items: the listing points to more."
    if last.has_more:
        return " The last one points to more, so this is not the whole listing."
    is_short = counts[-1] < int(last.position.size or max(counts))
    if last.has_more is False or (are_rows and (is_short or last.total == sum(counts))):
        return ""
    return " Nothing shows that the listing ends there, so it may have more."


def _is_cut_anywhere(pages: list[Page]) -> bool:
    """Whether these are texts whose offsets count characters, so that a line may span two."""

    def counts_characters(before: Page, after: Page) -> bool:
        step = int(after.position.value) - int(before.position.value or 0)
        return step > len(before.items or ()) / 2

    are_offsets = all(page.position.unit == "offset" for page in pages[1:])
    are_offsets &= pages[0].position.unit in ("", "offset")
    return are_offsets and all(itertools.starmap(counts_characters, itertools.pairwise(pages)))
