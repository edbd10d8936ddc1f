"""`pages(m1.items)`: one ref's value on every page of a listing."""

from collections.abc import Iterator, Sequence
from typing import Any

from halo_format._errors import InvalidRef
from halo_format._query._jmespath import Node
from halo_format._query.paths import Pages


def first_map(arguments: Sequence[Node]) -> str:
    """The id that the argument starts with."""
    name = next(_fields(arguments[0]), None) if len(arguments) == 1 else None
    if name is None:
        raise InvalidRef("pages takes one ref into any one page, as in pages(m1.items).")
    return name


def joined(values: list[Any], pages: Pages, notes: dict[str, None]) -> Any:
    """Texts become one text, and anything else one array. The note says what was covered."""
    notes[pages.note] = None
    if all(isinstance(each, str) for each in values):
        return "".join(values)
    arrays = (each if isinstance(each, list) else [each] for each in values if each is not None)
    return [item for array in arrays for item in array]


def _fields(node: Node) -> Iterator[str]:
    if node.type == "field":
        yield node.value
    for child in node.children:
        yield from _fields(child)
