"""The methods of strings."""

from __future__ import annotations

import string
from typing import TYPE_CHECKING, Any

from .budget import MAX_TEXT
from .data import as_text, check_format, compute, concatenate, lift
from .values import MISSING, SCALARS, Names, Native, Unknown, Value, describe

if TYPE_CHECKING:
    from .machine import Machine

_PURE = {
    *("capitalize", "casefold", "count", "endswith", "find", "index", "isalnum", "isalpha"),
    *("isdigit", "isidentifier", "islower", "isupper", "lower", "lstrip", "partition"),
    *("removeprefix", "removesuffix", "rfind", "rpartition", "rsplit", "rstrip", "split"),
    *("splitlines", "startswith", "strip", "title", "upper"),
}


def method(machine: Machine, text: str, name: str) -> Value:
    machine.budget.spend(len(text) // 1000)
    if name in _PURE or name == "replace":
        function = _replace if name == "replace" else getattr(str, name)
        return Native(lambda args, keywords: compute(function, [text, *args], keywords))
    if name == "join":
        return Native(lambda args, keywords: _join(machine, text, args[0] if args else None))
    if name == "format":
        return Native(lambda args, keywords: _format(text, args, keywords))
    return MISSING


def _replace(text: str, old: str, new: str, count: int = -1) -> str:
    if text.count(old) * len(new) > MAX_TEXT:
        raise OverflowError
    return text.replace(old, new, count)


def _join(machine: Machine, separator: str, iterable: Value) -> Value:
    parts: list[Value] = []
    for conditions, item in machine.items(iterable):
        part = Unknown(describe(conditions)) if conditions else compute(str, [item], {})
        parts += [separator, part]
    return lift(lambda *texts: concatenate(texts), *parts[1:])


def _format(template: str, args: list[Value], keywords: Names) -> Value:
    """`str.format`, without its reach into the arguments' attributes."""
    given: dict[Any, Value] = {str(index): arg for index, arg in enumerate(args)} | keywords
    parts: list[Value] = []
    automatic = iter(range(len(template)))
    try:
        fields = list(string.Formatter().parse(template))
    except ValueError:
        return Unknown(".format(...)")
    for literal, name, spec, conversion in fields:
        parts.append(literal)
        if name is not None:
            value = given.get(name or str(next(automatic)), Unknown(name))
            if conversion == "r":
                value = compute(repr, [value], {})
            if spec and isinstance(value, SCALARS):
                value = compute(
                    lambda v, s: format(v, check_format(f":{s}")[1:]), [value, spec], {}
                )
            parts.append(lift(as_text, value))
    return lift(lambda *texts: concatenate(texts), *parts)
