"""What an expression can stand for: plain data as itself, or one of `objects` and `unknowns`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

Value: TypeAlias = Any
Names: TypeAlias = dict[str, Value]
Arguments: TypeAlias = tuple[Value, ...]
Emit: TypeAlias = Callable[[Value], None]
"""What `yield` does."""

MISSING: Any = object()
SCALARS = (type(None), bool, int, float, str, bytes)
CONTAINERS = (list, tuple, set, frozenset, dict)
SPREAD = "**"
"""The keyword under which a call carries the keywords that can't be known."""


@dataclass(frozen=True, order=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, order=True)
class Gap:
    place: Place
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {' '.join(self.text.split())}"


class View(list[Value]):
    """A range, or a dict's keys, values or items, made afresh whenever a variable gives it."""

    afresh: Callable[[], View] | None = None


class Keys(View):
    """What `dict.keys` gives: ordered like a list, compared and combined like a set."""


class DefaultDict(dict[Value, Value]):
    factory: Value = None


def apply(function: Callable[..., Value], args: Iterable[Value], keywords: Names) -> Value:
    """Call one of our own functions, or give `MISSING` if it doesn't take such arguments."""
    try:
        return function(*args, **keywords)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise
        return MISSING
