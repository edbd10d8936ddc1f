"""The methods of strings, and regular expressions too simple to backtrack for long."""

from __future__ import annotations

import re
import string
from functools import partial
from typing import TYPE_CHECKING, Any

from ..parsing import quietly
from .budget import MAX_TEXT
from .data import NotPlain, check_format, compute, concatenate, display, lift
from .objects import Native, Record
from .unknowns import Unknown, whether
from .values import MISSING, Place, Value

if TYPE_CHECKING:
    from .machine import Machine

_PURE = {
    *("capitalize", "casefold", "count", "endswith", "find", "index", "isalnum", "isalpha"),
    *("isdigit", "isidentifier", "islower", "isupper", "lower", "lstrip", "partition"),
    *("removeprefix", "removesuffix", "rfind", "rpartition", "rsplit", "rstrip", "split"),
    *("splitlines", "startswith", "strip", "title", "upper"),
}
_SEARCHES = ("findall", "fullmatch", "match", "search", "split", "sub")
_REPEAT = re.compile(r"(?<![(\\])[*+?{]")
_REPEATED_GROUP = re.compile(r"\)[*+{]")
_MAX_REPEATS = 3
_MAX_LENGTH = 100


def method(machine: Machine, text: str, name: str) -> Value:
    machine.budget.spend(len(text) // 1000)
    if name in _PURE or name == "replace":
        return Native(partial(compute, _replace if name == "replace" else getattr(str, name), text))
    if name == "join":
        return Native(partial(_join, machine, text))
    return Native(partial(display, _format, text)) if name == "format" else MISSING


def _replace(text: str, old: str, new: str, count: int = -1) -> str:
    if text.count(old) * len(new) > MAX_TEXT:
        raise NotPlain
    return text.replace(old, new, count)


def _join(machine: Machine, separator: str, iterable: Value) -> Value:
    parts: list[Value] = []
    for conditions, item in machine.items(iterable):
        part = Unknown(whether(conditions)) if conditions else compute(str, item)
        parts += [separator, part]
    return lift(concatenate, *parts[1:])


def _format(template: str, /, *args: Any, **keywords: Any) -> str:
    """`str.format`, without its reach into the arguments' attributes."""
    names = [part[1] or "" for part in string.Formatter().parse(check_format(template))]
    if re.search(r"[.\[]", "".join(names)) or len(names) * len(str((args, keywords))) > MAX_TEXT:
        raise NotPlain(Unknown(".format(...)"))
    return template.format(*args, **keywords)


def pattern_method(compiled: Record, name: str) -> Value:
    is_simple = name in _SEARCHES and len(compiled.args) == 1 and not compiled.attributes
    return Native(partial(compute, _search, name, *compiled.args)) if is_simple else MISSING


def _search(name: str, pattern: str, *texts: str, **options: Any) -> Value:
    is_short = all(isinstance(t, str) and len(t) <= _MAX_LENGTH for t in (pattern, *texts))
    is_simple = is_short and len(_REPEAT.findall(pattern)) <= _MAX_REPEATS and not options
    if not is_simple or pattern.count("|") >= 10 or _REPEATED_GROUP.search(pattern):
        raise NotPlain(Unknown(f"re.{name}(...)"))
    try:
        with quietly():
            result = getattr(re, name)(pattern, *texts)
    except re.error as error:
        raise NotPlain(Unknown(f"re.{name}(...)")) from error
    return Record("re.Match", Place("", 0)) if isinstance(result, re.Match) else result


SEARCHES = {f"re.{name}": partial(_search, name) for name in _SEARCHES}
