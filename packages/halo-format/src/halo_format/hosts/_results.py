"""Tool results made of content blocks: recognising them, and telling their parts apart.

A result is a dict in MCP's wire form: `content`, and perhaps `structuredContent` and `isError`.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import orjson

from halo_format._values.plain import parse_losslessly
from halo_format.hosts._text import as_text

Result = dict[str, Any]

MAP_FIELD = "halo_map"
"""The one field of a `structuredContent` that was replaced by a map."""

_MAP_STARTS = ("[halo] map ", f'{{"{MAP_FIELD}":"[halo] map ')
_LONGEST_QUOTED_MAP = 4096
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


def is_map(value: object) -> bool:
    """Whether this is a map already, as text or as structured content: proxies can be chained."""
    if isinstance(value, dict):
        return value.keys() == {MAP_FIELD} and is_map(value[MAP_FIELD])
    is_short_text = isinstance(value, str) and len(value) <= _LONGEST_QUOTED_MAP
    return is_short_text and str(value).startswith(_MAP_STARTS)


def parts_of(result: Result) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The blocks, and those other fields that tell a model something. `_meta` is for the host."""
    blocks = list(result["content"])
    fields = {key: value for key, value in result.items() if key not in ("content", "_meta")}
    structured = fields.pop("structuredContent", None)
    if structured is not None and not is_map(structured):
        texts = texts_for_model(blocks)
        if not blocks:
            blocks = [{"type": "text", "text": as_text(structured)}]
        elif not places_of_copies(structured, texts):
            fields["structuredContent"] = structured
    if not fields.get("isError"):
        fields.pop("isError", None)
    if fields.get("resultType") in (None, "complete"):
        fields.pop("resultType", None)
    return blocks, fields


def places_of_copies(structured: Any, texts: Mapping[int, str]) -> list[int]:
    """Which texts only repeat the structured content, as servers do for older clients."""
    inner = structured
    if isinstance(structured, dict) and len(structured) == 1:
        (inner,) = structured.values()
    # The Python SDK sends a list as one block an item.
    is_itemised = isinstance(inner, list) and len(inner) == len(texts)
    if is_itemised and all(map(_says, texts.values(), inner)):
        return list(texts)
    return [place for place, text in texts.items() if _says(text, inner, structured)]


def texts_for_model(blocks: list[Any]) -> dict[int, str]:
    """The text of each text block, by its place."""
    texts = {at: block.get("text") for at, block in _for_model(blocks, "text")}
    return {at: text for at, text in texts.items() if isinstance(text, str)}


def resource_texts(blocks: list[Any]) -> dict[int, str]:
    """The text of each embedded resource, by its place. A `ui:` one is a page for the host."""
    return {
        at: resource["text"]
        for at, block in _for_model(blocks, "resource")
        if isinstance(resource := block.get("resource"), dict)
        and isinstance(resource.get("text"), str)
        and not str(resource.get("uri")).startswith("ui:")
    }


def _for_model(blocks: list[Any], kind: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for at, block in enumerate(blocks):
        if isinstance(block, dict) and block.get("type") == kind:
            annotations = block.get("annotations")
            if not isinstance(annotations, dict) or annotations.get("audience") != ["user"]:
                yield at, block


def _says(text: str, *values: Any) -> bool:
    if text in values:
        return True
    # orjson is the faster, but it rounds long integers and refuses NaN.
    for loads in (orjson.loads, json.loads):
        with contextlib.suppress(ValueError, RecursionError):
            if loads(text) in values:
                return True
    return False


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
