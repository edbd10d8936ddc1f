"""Which parts of a result become maps, and where the maps go."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from halo_format._values.plain import parse_losslessly
from halo_format.hosts._results import (
    MAP_FIELD,
    Result,
    is_map,
    places_of_copies,
    resource_texts,
    texts_for_model,
    unwrapped,
)
from halo_format.hosts._text import size_of, with_floats


@dataclass(frozen=True)
class Part:
    """What becomes one map."""

    value: Any
    text: str | None = None
    """The exact text that came with the value, if that is not itself the text."""
    is_data: bool = False
    """Whether the tool itself called it data, so that it gets a map whatever its text is like."""


Encode = Callable[[Part], str | None]
"""Gives a part's map, or None to leave the part where it is."""


@dataclass(frozen=True)
class Replaced:
    result: Result | None
    """None if nothing changed."""
    received: int
    """The bytes for a model to read, before and after. Copies count once, and media not at all."""
    shown: int


def with_maps(result: Mapping[str, Any], threshold: int, encode: Encode) -> Replaced:
    """The result with maps for its large structured content, text and embedded text resources."""
    content = result.get("content", [])
    if not isinstance(content, list):
        return Replaced(None, 0, 0)
    blocks: dict[int, Any] = dict(enumerate(content))
    texts, resources = texts_for_model(content), resource_texts(content)
    sizes = {place: size_of(text) for place, text in (texts | resources).items()}
    changes: Result = {}

    def replace(places: list[int], shape_map: str) -> None:
        first = places[0] if places else len(content)
        kept = {key: value for key, value in blocks.get(first, {}).items() if key != "resource"}
        for place in places:
            del blocks[place], sizes[place]
        blocks[first], sizes[first] = (
            {**kept, "type": "text", "text": shape_map},
            size_of(shape_map),
        )
        changes["content"] = [blocks[place] for place in sorted(blocks)]

    structured, exact, structured_size = result.get("structuredContent"), None, 0
    copies = []
    if structured is not None:
        structured, exact, structured_size = with_floats(structured)
        copies = places_of_copies(structured, texts)
    uncopied = 0 if copies else structured_size
    received = sum(sizes.values()) + uncopied

    if structured is not None and structured_size >= threshold and not is_map(structured):
        copied = [texts.pop(place) for place in copies]
        part = _copied_part(structured, copied) if copied else Part(structured, exact, is_data=True)
        if shape_map := encode(part):
            changes["structuredContent"] = {MAP_FIELD: shape_map}
            replace(copies, shape_map)
            uncopied = 0

    places = _bulk({at: sizes[at] for at, text in texts.items() if not is_map(text)}, threshold)
    if places and (shape_map := encode(_text_part([texts[place] for place in places]))):
        replace(places, shape_map)
        if not set(copies).isdisjoint(places):
            uncopied = structured_size

    if places := _bulk({place: sizes[place] for place in resources}, threshold):
        # The whole block, so that the resource's address and type stay with its text.
        whole = [content[place] for place in places]
        text = "\n".join(resources[place] for place in places)
        if shape_map := encode(Part(whole if len(whole) > 1 else whole[0], text)):
            replace(places, shape_map)

    shown = sum(sizes.values()) + uncopied
    return Replaced({**result, **changes} if changes else None, received, shown)


def _copied_part(structured: Any, copies: list[str]) -> Part:
    if isinstance(inner := unwrapped(structured), str):
        return Part(inner)
    only_wraps = isinstance(structured, dict) and list(structured.values()) == copies
    return Part(structured, "\n".join(copies), is_data=not only_wraps)


def _text_part(texts: list[str]) -> Part:
    if len(texts) == 1:
        return Part(texts[0])
    values = [parse_losslessly(text) for text in texts]
    is_data = not all(isinstance(value, str) for value in values)
    return Part(values, "\n".join(texts), is_data)


def _bulk(sizes: Mapping[int, int], threshold: int) -> list[int]:
    """The place of the largest text if the rest is small beside it, or else of them all."""
    total = sum(sizes.values())
    if total < max(threshold, 1):
        return []
    largest = max(sizes, key=sizes.__getitem__)
    is_alone = sizes[largest] >= threshold > total - sizes[largest]
    return [largest] if is_alone else list(sizes)
