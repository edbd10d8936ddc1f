"""Plain data: telling it from stand-ins, and applying real functions to it within bounds."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from .budget import MAX_ITEMS, MAX_TEXT
from .objects import External, Instance, Member
from .unknowns import (
    Condition,
    Either,
    Failure,
    Maybe,
    Unknown,
    either,
    is_usual,
    likeliest,
    origin_of,
)
from .values import CONTAINERS, SCALARS, Keys, Value

_MAX_NODES = 200_000
_WIDE_FORMAT = re.compile(r"[:%][^{}%\s]{0,4}(\d{5,}|[{*])")


class NotPlain(Exception):
    """A value holds a stand-in, or is too large to handle."""

    def __init__(self, culprit: Value = None) -> None:
        self.origin = "a very large value" if culprit is None else origin_of(culprit)


def plain(value: Value, convert: Callable[[Value], Any] | None = None) -> Any:
    """A copy made of real data alone. `convert` is offered each stand-in.

    Raises:
        NotPlain: There is no such copy.
    """
    if isinstance(value, SCALARS):
        return value
    left = _MAX_NODES

    def copy(item: Value, depth: int) -> Any:
        nonlocal left
        left -= 1 + (len(item) // 20 if isinstance(item, str | bytes) else 0)
        if left < 0 or depth > 60:
            raise NotPlain
        if isinstance(item, (*SCALARS, PurePosixPath)):
            return item
        if isinstance(item, dict):
            return {copy(k, depth + 1): copy(v, depth + 1) for k, v in item.items()}
        if isinstance(item, Keys) and not convert:
            return dict.fromkeys(copy(each, depth + 1) for each in item).keys()
        if isinstance(item, CONTAINERS):
            return type(item)(copy(each, depth + 1) for each in item)
        if convert:
            return convert(item)
        if isinstance(item, Member) and item.is_scalar:
            return item.value
        raise NotPlain(item)

    return copy(value, 0)


def lift(operation: Callable[..., Value], *operands: Value) -> Value:
    """Apply an operation without side effects to operands that may each be one of several."""
    if Either not in map(type, operands):
        return operation(*operands)
    unsure = [index for index, operand in enumerate(operands) if isinstance(operand, Either)]
    if len(unsure) == 1:
        at = unsure[0]
        return either(
            (conditions, operation(*operands[:at], option, *operands[at + 1 :]))
            for conditions, option in operands[at].options
        )
    usual = tuple(c for index in unsure for c in operands[index].options[0][0])
    other = Condition("settings differ from their defaults", likely=False)
    unknown = Unknown(origin_of(operands[unsure[0]]))
    return either([(usual, operation(*map(likeliest, operands))), ((other,), unknown)])


def compute(function: Callable[..., Any], /, *args: Value, **keywords: Value) -> Value:
    """The result of a real function that has no side effects, if its arguments are plain."""

    def attempt(*operands: Value) -> Value:
        try:
            values = [plain(operand) for operand in operands]
            named = dict(zip(keywords, values[len(args) :], strict=True))
            return bounded(function(*values[: len(args)], **named))
        except NotPlain as error:
            return Unknown(error.origin)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            return Failure(f"{getattr(function, '__name__', 'a function')}(...)", error=type(error))

    return lift(attempt, *args, *keywords.values())


def bounded(value: Value) -> Value:
    if isinstance(value, str | bytes):
        is_large = len(value) > MAX_TEXT
    elif isinstance(value, int):
        is_large = value.bit_length() > 4096
    else:
        is_large = isinstance(value, CONTAINERS) and len(value) > MAX_ITEMS
    return Unknown("a very large value") if is_large else value


def check_format(template: str) -> str:
    """Refuse a width that would fill the memory."""
    if _WIDE_FORMAT.search(template):
        raise NotPlain
    return template


def truth(value: Value) -> tuple[bool | None, bool]:
    """Whether a value is true, or likely to be, and whether that is certain."""
    if isinstance(value, Either):
        verdicts = [truth(option) for _, option in value.options]
        return verdicts[0][0], all(verdict == (verdicts[0][0], True) for verdict in verdicts)
    if isinstance(value, SCALARS):
        return bool(value), True
    if isinstance(value, Unknown):
        return None, False
    if isinstance(value, External):
        is_definition = value.path.rpartition(".")[2][:1].isupper() and not value.path.isupper()
        return (True, True) if is_definition or "." not in value.path else (None, False)
    if isinstance(value, CONTAINERS):
        entries = value.values() if isinstance(value, dict) else value
        if value and all(isinstance(entry, Maybe) for entry in entries):
            return None if any(is_usual(entry.conditions) for entry in entries) else False, False
    elif isinstance(value, Member):
        return not value.is_scalar or bool(value.value), True
    elif isinstance(value, Instance) and value.cls.defines("__bool__", "__len__"):
        return None, False
    return bool(value), True


def display(function: Callable[..., Any], /, *args: Value, **keywords: Value) -> Value:
    """`compute` for a function that shows its arguments, where a member is not just its value."""

    def refuse(item: Value) -> None:
        if isinstance(item, Member):
            raise NotPlain(item)

    try:
        plain([likeliest(each) for each in (*args, *keywords.values())], refuse)
    except NotPlain as error:
        return Unknown(error.origin)
    return compute(function, *args, **keywords)


def as_text(value: Value) -> Value:
    """What `str` would give."""
    if isinstance(value, Member) and not value.cls.defines("__str__"):
        if not value.cls.inherits("enum.StrEnum", "enum.IntEnum", "enum.IntFlag"):
            return f"{value.cls.name}.{value.attributes['name']}"
        value = value.value
    return value if type(value) in (str, Unknown) else display(str, value)


def concatenate(*parts: Value) -> Value:
    """Join texts, keeping a sketch of the whole where some are unknown."""
    if sum(len(part) for part in parts if isinstance(part, str)) > MAX_TEXT:
        return Unknown("a very large value")
    unknown = [part for part in parts if not isinstance(part, str)]
    if not unknown:
        return "".join(parts)
    sketches = (p if isinstance(p, str) else getattr(p, "sketch", None) or "..." for p in parts)
    return Unknown(origin_of(unknown[0]), "".join(sketches)[:20_000])


def certain(value: Value, *, negated: bool = False) -> Value:
    """What `bool` would give, or `not`."""
    verdict, is_certain = truth(value)
    return verdict != negated if is_certain else Unknown(origin_of(value))
