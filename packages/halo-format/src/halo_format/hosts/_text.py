"""A tool's result as text, for when it is not stored."""

import json

import orjson

from halo_format._errors import HaloError
from halo_format._values.plain import clean_text, json_text


def as_text(value: object) -> str:
    """Text as it is, and anything else as JSON. It raises nothing: this is the last resort."""
    return clean_text(value) if isinstance(value, str) else as_json(value)


def as_json(value: object) -> str:
    """JSON text. A string that holds a JSON object or array is not quoted again."""
    if isinstance(value, str) and _holds_json(value):
        return clean_text(value)
    try:
        return json_text(value)
    except HaloError:
        pass
    try:
        return clean_text(json.dumps(value, ensure_ascii=False, default=str))
    except (TypeError, ValueError, RecursionError):
        return json_text(repr(value))


def size_of(value: object) -> int:
    """The bytes that `as_text` would take, near enough to compare with a threshold."""
    if isinstance(value, str):
        return len(value) if value.isascii() else len(value.encode("utf-8", "surrogatepass"))
    try:
        return len(orjson.dumps(value))
    except orjson.JSONEncodeError:
        return size_of(as_json(value))


def _holds_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
