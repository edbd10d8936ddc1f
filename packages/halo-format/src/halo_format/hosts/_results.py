"""Tool results made of content blocks: recognising them, and putting maps into them.

A result is a dict in MCP's wire form: `content`, and perhaps `structuredContent` and `isError`.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

from halo_format._values.plain import parse_losslessly
from halo_format.hosts._text import as_text, size_of

Result = dict[str, Any]
Encode = Callable[[Any], str | None]

MAP_FIELD = "halo_map"
"""The one field of a `structuredContent` that was replaced by a map."""

_WIRE_NAMES = {
    "structured_content": "structuredContent",
    "is_error": "isError",
    "result_type": "resultType",
    "meta": "_meta",
}
_RESULT_FIELDS = {"content", *_WIRE_NAMES, *_WIRE_NAMES.values()}
_PYTHON_NAMES = _WIRE_NAMES.keys() - {"meta"}
_TEXT_FIELDS = {"type", "text", "annotations", "_meta", "meta", "cache_control", "citations"}
_BLOCK_FORMS = {
    "image": ({"source"}, {"data", "mimeType"}, {"data", "mime_type"}),
    "audio": ({"data", "mimeType"}, {"data", "mime_type"}),
    "document": ({"source"},),
    "resource": ({"resource"},),
    "resource_link": ({"uri", "name"},),
    "search_result": ({"source", "title", "content"},),
    "tool_reference": ({"tool_name"},),
}
_SOURCE_TYPES = ("base64", "url", "file", "text", "content")
# The names under which servers put a lone string into `structuredContent`.
_WRAPPERS = ("result", "content")
_WRAPPER_STARTS = tuple(f'{{"{key}":"' for key in _WRAPPERS)


def as_result(value: object) -> Result | None:
    """An MCP result (a model or a dict) or a list of content blocks, in wire form; else None.

    Data that merely looks alike, such as a document with a `content` list of text, gives None.
    """
    if isinstance(value, list | tuple):
        blocks = _blocks(value)
        return {"content": blocks} if blocks else None
    if isinstance(value, Mapping):
        fields, is_sure = value, False
    elif hasattr(value, "content") and (hasattr(value, "is_error") or hasattr(value, "isError")):
        fields, is_sure = _fields(value), True
    else:
        return None
    blocks = _blocks(fields.get("content"))
    if blocks is None:
        return None
    has_media = any(block["type"] != "text" for block in blocks)
    # `meta` is MCP's only among the SDK's other Python names. Elsewhere it may hold a cursor.
    own_fields = _RESULT_FIELDS - ({"meta"} if fields.keys().isdisjoint(_PYTHON_NAMES) else set())
    has_own_fields_only = fields.keys() <= own_fields and (blocks or len(fields) > 1)
    if not (is_sure or has_media or has_own_fields_only):
        return None
    renamed = _WIRE_NAMES if is_sure or has_own_fields_only else {"is_error": "isError"}
    return {
        **{str(renamed.get(key, key)): field for key, field in fields.items()},
        "content": blocks,
    }


def unwrapped(structured: Any) -> Any:
    """The string inside `{"result": "..."}`, given as a value or as JSON; else what was given."""
    is_wrapper_text = isinstance(structured, str) and structured.startswith(_WRAPPER_STARTS)
    value = parse_losslessly(structured) if is_wrapper_text else structured
    if isinstance(value, dict) and len(value) == 1:
        ((key, inner),) = value.items()
        if key in _WRAPPERS and isinstance(inner, str):
            return inner
    return structured


def with_maps(result: Mapping[str, Any], threshold: int, encode: Encode) -> Result | None:
    """The result with its large text and structured content as maps; None if nothing changed."""
    content = result.get("content", [])
    if not isinstance(content, list):
        return None
    texts = _texts_for_model(content)
    blocks: dict[int, Any] = dict(enumerate(content))
    changes: Result = {}

    def replace(places: list[int], shape_map: str) -> None:
        first = places[0] if places else len(content)
        kept = blocks.get(first, {"type": "text"})
        for place in places:
            del blocks[place], texts[place]
        blocks[first] = {**kept, "text": shape_map}
        changes["content"] = [blocks[place] for place in sorted(blocks)]

    structured = result.get("structuredContent")
    if structured is not None and size_of(structured) >= threshold:
        copies = _places_of_copies(structured, texts)
        if shape_map := encode(unwrapped(structured) if copies else structured):
            changes["structuredContent"] = {MAP_FIELD: shape_map}
            replace(copies, shape_map)
        elif copies:
            return None

    places = _bulk(texts, threshold)
    if places:
        parts = [texts[place] for place in places]
        value = parts[0] if len(parts) == 1 else [parse_losslessly(part) for part in parts]
        if shape_map := encode(value):
            replace(places, shape_map)
    return {**result, **changes} if changes else None


def parts_of(result: Result) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The blocks, and those other fields that tell a model something. `_meta` is for the host."""
    blocks = list(result["content"])
    fields = {key: value for key, value in result.items() if key not in ("content", "_meta")}
    structured = fields.pop("structuredContent", None)
    is_map = isinstance(structured, dict) and structured.keys() == {MAP_FIELD}
    if structured is not None and not is_map:
        texts = _texts_for_model(blocks)
        if not blocks:
            blocks = [{"type": "text", "text": as_text(structured)}]
        elif not _places_of_copies(structured, texts):
            fields["structuredContent"] = structured
    if not fields.get("isError"):
        fields.pop("isError", None)
    if fields.get("resultType") in (None, "complete"):
        fields.pop("resultType", None)
    return blocks, fields


def _places_of_copies(structured: Any, texts: Mapping[int, str]) -> list[int]:
    """Which texts only repeat the structured content, as servers do for older clients."""
    inner = structured
    if isinstance(structured, dict) and len(structured) == 1:
        (inner,) = structured.values()
    # The Python SDK sends a list as one block an item.
    is_itemised = isinstance(inner, list) and len(inner) == len(texts)
    if is_itemised and all(map(_says, texts.values(), inner)):
        return list(texts)
    return [place for place, text in texts.items() if _says(text, inner, structured)]


def _says(text: str, *values: Any) -> bool:
    try:
        return text in values or json.loads(text) in values
    except (ValueError, RecursionError):
        return False


def _bulk(texts: Mapping[int, str], threshold: int) -> list[int]:
    """The largest text if the rest is small beside it, or else all of them."""
    sizes = {place: size_of(text) for place, text in texts.items()}
    total = sum(sizes.values())
    if not sizes or total < threshold:
        return []
    largest = max(sizes, key=sizes.__getitem__)
    is_alone = sizes[largest] >= threshold > total - sizes[largest]
    return [largest] if is_alone else list(sizes)


def _texts_for_model(blocks: list[Any]) -> dict[int, str]:
    return {at: block["text"] for at, block in enumerate(blocks) if _is_for_model(block)}


def _is_for_model(block: Any) -> bool:
    if not isinstance(block, dict) or block.get("type") != "text":
        return False
    annotations = block.get("annotations")
    audience = annotations.get("audience") if isinstance(annotations, dict) else None
    return isinstance(block.get("text"), str) and audience != ["user"]


def _blocks(items: object) -> list[dict[str, Any]] | None:
    if not isinstance(items, list | tuple):
        return None
    blocks = []
    for item in items:
        block = _fields(item) if hasattr(item, "model_dump") else item
        if not isinstance(block, Mapping) or not _is_block(block):
            return None
        blocks.append(dict(block))
    return blocks


def _is_block(block: Mapping[str, Any]) -> bool:
    kind = block.get("type")
    if kind == "text":
        return isinstance(block.get("text"), str) and block.keys() <= _TEXT_FIELDS
    forms = _BLOCK_FORMS.get(kind, ()) if isinstance(kind, str) else ()
    if kind in ("image", "document") and "source" in block:
        source = block["source"]
        return isinstance(source, Mapping) and source.get("type") in _SOURCE_TYPES
    if kind == "search_result" and not isinstance(block.get("content"), list | tuple):
        return False
    if kind == "resource" and not (isinstance(r := block.get(kind), Mapping) and "uri" in r):
        return False
    return any(form <= block.keys() for form in forms)


def _fields(model: Any) -> Mapping[str, Any]:
    if hasattr(model, "model_dump"):
        dumped: dict[str, Any] = model.model_dump(mode="json", by_alias=True, exclude_none=True)
        return dumped
    return {key: getattr(model, key) for key in _RESULT_FIELDS if hasattr(model, key)}
