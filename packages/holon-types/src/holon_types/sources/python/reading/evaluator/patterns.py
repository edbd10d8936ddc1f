"""Regular expressions, where the pattern and the text are too simple to backtrack for long."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from ..parsing import quietly
from .data import compute
from .values import MISSING, Names, Native, Record, Value

if TYPE_CHECKING:
    from .machine import Machine

_OPERATIONS = ("findall", "fullmatch", "match", "search", "split", "sub")
_REPEAT = re.compile(r"(?<![(\\])[*+?{]")
_REPEATED_GROUP = re.compile(r"\)[*+{]")
_MAX_REPEATS = 3
_MAX_LENGTH = 100


def method(compiled: Record, name: str) -> Value:
    if name not in _OPERATIONS or len(compiled.args) != 1 or compiled.attributes:
        return MISSING
    return Native(lambda args, keywords: _apply(name, None, [*compiled.args, *args], keywords))


def _apply(name: str, machine: Machine | None, args: list[Value], keywords: Names) -> Value:
    return compute(partial(_run, name), args, keywords)


def _run(name: str, pattern: str, *texts: str) -> Value:
    is_short = all(len(text) <= _MAX_LENGTH for text in (pattern, *texts))
    is_simple = len(_REPEAT.findall(pattern)) <= _MAX_REPEATS and pattern.count("|") < 10
    if not is_short or not is_simple or _REPEATED_GROUP.search(pattern):
        raise ValueError(pattern)
    try:
        with quietly():
            result = getattr(re, name)(pattern, *texts)
    except re.error as error:
        raise ValueError(pattern) from error
    return True if isinstance(result, re.Match) else result


FUNCTIONS = {f"re.{name}": partial(_apply, name) for name in _OPERATIONS}
