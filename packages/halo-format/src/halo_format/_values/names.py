"""How keys and data are spelled in refs and in text for a model."""

import json
import re
from typing import Any

from halo_format._values.plain import clean_text, compact

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# JSON leaves these as they are, but they end a line, or reorder or hide what is on it.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\U000e0000-\U000e007f]")


def literal(value: Any) -> str:
    """Compact JSON that stays on one line."""
    text = compact(value)
    if text.isprintable():
        return text
    return _UNSAFE.sub(lambda match: json.dumps(match[0])[1:-1], clean_text(text))


def identifier(key: str) -> str:
    """A key as JMESPath spells it."""
    return key if _IDENTIFIER.fullmatch(key) else literal(key)


def step(key: str | int) -> str:
    """What a ref gains to go one level down."""
    return f"[{key}]" if isinstance(key, int) else f".{identifier(key)}"


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def preview(value: Any, width: int) -> str:
    """The start of a plain value's JSON, at a cost that does not grow with the value."""
    if isinstance(value, str):
        return literal(clip(value, width))
    if not isinstance(value, (dict, list, tuple)):
        return clip(literal(value), width)
    is_object = isinstance(value, dict)
    text = "{" if is_object else "["
    for at, member in enumerate(value):
        text += "," if at else ""
        if len(text) >= width - 2:
            text += "…"
            break
        if isinstance(value, dict):
            text += f"{preview(member, max(width - len(text), 12))}:"
            member = value[member]
        text += preview(member, max(width - len(text), 8) if width > 8 else 2)
    return text + ("}" if is_object else "]")
