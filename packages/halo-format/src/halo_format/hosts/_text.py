"""A tool's result as text, for when it is not stored."""

import json
from decimal import Decimal
from typing import Any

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


def with_floats(value: Any) -> tuple[Any, str | None, int]:
    """The value, its exact text if it needs one, and its size.

    The proxy reads a number that is too long for a float as a `Decimal`, which a session would
    store as a string. Here it becomes a number like its neighbours, and the text keeps its digits.
    """
    is_rounded = False

    def digits(number: object) -> orjson.Fragment:
        nonlocal is_rounded
        if not (isinstance(number, Decimal) and number.is_finite()):
            raise TypeError
        is_rounded |= Decimal(repr(float(number))) != number
        return orjson.Fragment(str(number))

    try:
        exact = orjson.dumps(value, default=digits)
    except orjson.JSONEncodeError:
        return value, None, size_of(value)
    if not is_rounded:
        return value, None, len(exact)
    return json.loads(exact), exact.decode(), len(exact)


def _holds_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
