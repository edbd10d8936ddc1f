"""`pages(m1.items)`: one ref's value on every page of a listing."""

from collections.abc import Iterator, Sequence
from typing import Any

from halo_format._errors import InvalidRef
from halo_format._query._jmespath import Node
from halo_format._query.paths import Pages
from halo_format._values.names import identifier

_MOST_NAMED = 12


def first_map(arguments: Sequence[Node]) -> str:
    """The id that the argument starts with."""
    name = next(_fields(arguments[0]), None) if len(arguments) == 1 else None
    if name is None:
        raise InvalidRef("pages takes one ref into any one page, as in pages(m1.items).")
    return name


def joined(values: list[Any], pages: Pages, notes: dict[str, None]) -> Any:
    """Texts become one text, and anything else one array. The note says what was covered."""
    note = f"pages() covers {_named(pages.ids)}; a page too small for a map is not among them."
    if pages.others:
        note += f" Left out, as repeats or other calls of the tool: {_named(pages.others)}."
    notes[note] = None
    if all(isinstance(each, str) for each in values):
        return "".join(values)
    arrays = (each if isinstance(each, list) else [each] for each in values if each is not None)
    return [item for array in arrays for item in array]


def _fields(node: Node) -> Iterator[str]:
    if node.type == "field":
        yield node.value
    for child in node.children:
        yield from _fields(child)


def _named(ids: list[str]) -> str:
    more = f" and {len(ids) - _MOST_NAMED} more" if len(ids) > _MOST_NAMED else ""
    return ", ".join(map(identifier, ids[:_MOST_NAMED])) + more
