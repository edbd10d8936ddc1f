"""`pages(m1.items)`: one ref's value on every page of a listing."""

from collections.abc import Iterator, Sequence
from typing import Any

from halo_format._errors import InvalidRef
from halo_format._query.internals import Node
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
        return "".join(values) if pages.is_cut_anywhere else _joined_lines(values)
    arrays = (each if isinstance(each, list) else [each] for each in values if each is not None)
    return [item for array in arrays for item in array]


def _joined_lines(texts: list[str]) -> str:
    """Each page starts on a new line, and a heading that they all start with stands once."""
    heading = texts[0].partition("\n")[0] + "\n"
    if all(text.startswith(heading) for text in texts):
        texts = [texts[0], *(text.removeprefix(heading) for text in texts[1:])]
    return "".join(text.removesuffix("\n") + "\n" for text in texts[:-1] if text) + texts[-1]


def _fields(node: Node) -> Iterator[str]:
    if node.type == "field":
        yield node.value
    for child in node.children:
        yield from _fields(child)
