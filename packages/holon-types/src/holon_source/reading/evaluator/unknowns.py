"""Stand-ins for what only running the server would decide, and the conditions that decide it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from .objects import Applied, Class, External, Instance, Member, Record, is_same
from .values import Value

Conditions: TypeAlias = tuple["Condition", ...]
Item: TypeAlias = tuple[Conditions, Value]
"""A value, and the conditions under which it is there."""
Consumer: TypeAlias = Callable[[Conditions, Value], bool]
"""Takes an item, and says whether to go on."""

_MAX_OPTIONS = 8


@dataclass(eq=False)
class Condition:
    """One outcome of a test that only running the server would decide."""

    text: str
    likely: bool | None = None
    """Whether it holds with default settings, where that is known."""
    opposite: Condition | None = field(default=None, repr=False)
    ends_turn: bool = False
    """Whether a `break` or a `continue` is taken where it doesn't hold."""

    @classmethod
    def pair(cls, text: str, negation: str, likely: bool | None) -> tuple[Condition, Condition]:
        yes = cls(text, likely)
        yes.opposite = cls(negation, None if likely is None else not likely, yes)
        return yes, yes.opposite


@dataclass(eq=False)
class Unknown:
    origin: str
    """The source text that it came from, for messages."""
    sketch: str | None = None
    """For text that is partly known: that text, with `...` for the rest."""


@dataclass(eq=False, kw_only=True)
class Failure(Unknown):
    """The result of an operation that raises. It is raised if a handler names the error."""

    error: type[Exception]


@dataclass(eq=False, kw_only=True)
class Lazy(Unknown):
    """An iterator. To whatever doesn't iterate it, it is unknown."""

    produce: Callable[[Consumer], bool]
    """Offers the items that are left, and says whether the consumer took them all."""
    manages: bool = False
    """Whether it is the generator of a context manager."""


@dataclass(eq=False, kw_only=True)
class Coroutine(Unknown):
    run: Callable[[], Value]


@dataclass(eq=False)
class Either:
    """One of several values, the likeliest first."""

    options: tuple[Item, ...]


@dataclass(eq=False)
class Maybe:
    """An item of a list or set, or a dict's value, that is there only under some conditions."""

    value: Value
    conditions: Conditions


def origin_of(value: Value) -> str:
    """What to call a value in a message."""
    match value:
        case Unknown(origin=text) | External(path=text) | Record(name=text) | Class(name=text):
            return text
        case Either(options=options):
            unknowns = (origin_of(v) for _, v in options if isinstance(v, Unknown))
            return next(unknowns, whether(options[0][0]))
        case Applied(origin=inner) | Maybe(value=inner) | Instance(cls=inner):
            return origin_of(inner)
    return "a computed value"


def describe(conditions: Iterable[Condition]) -> str:
    texts = list(dict.fromkeys(condition.text for condition in conditions))
    return " and ".join(f"({t})" if " or " in t and len(texts) > 1 else t for t in texts)


def whether(conditions: Conditions) -> str:
    return f"whether {describe(conditions)}" if conditions else "a setting"


def is_guess(value: Value) -> bool:
    """Whether default settings leave it open which of several values it is, or if it is there."""
    if isinstance(value, Maybe):
        return not all(condition.likely for condition in value.conditions)
    return sum(is_usual(conditions) for conditions, _ in options_of(value)) > 1


def is_usual(conditions: Conditions) -> bool:
    """Whether they may all hold with default settings."""
    return all(condition.likely is not False for condition in conditions)


def likeliest(value: Value) -> Value:
    if isinstance(value, Maybe):
        value = value.value
    return value.options[0][1] if isinstance(value, Either) else value


def scalar_of(value: Value) -> Value:
    """The likeliest value, or if that is a member of an enum, what it stands for."""
    value = likeliest(value)
    return value.value if isinstance(value, Member) else value


def likely(value: Value, usual: str, unusual: str, origin: str) -> Value:
    """A value as it is in the usual case. In the other, it is unknown."""
    yes, no = Condition.pair(usual, unusual, likely=True)
    return either([((yes,), value), ((no,), Unknown(origin))])


def setting(origin: str, default: Value) -> Value:
    """A value that whoever starts the server can change from its default."""
    return likely(default, f"{origin} has its default", f"{origin} is set", origin)


def options_of(value: Value) -> tuple[Item, ...]:
    return value.options if isinstance(value, Either) else (((), value),)


def split(entry: Value) -> Item:
    return (entry.conditions, entry.value) if isinstance(entry, Maybe) else ((), entry)


def any_of(first: Conditions, second: Conditions) -> Conditions:
    """The conditions under which at least one of two things happens."""
    shared = tuple(c for c in first if c in second)
    one, other = ([c for c in each if c not in shared] for each in (first, second))
    if not one or not other or (len(one) == len(other) == 1 and one[0].opposite is other[0]):
        return shared
    return (*shared, Condition(f"{describe(one)} or {describe(other)}"[:400]))


def otherwise(conditions: Conditions) -> Conditions:
    if len(conditions) == 1 and conditions[0].opposite:
        return (conditions[0].opposite,)
    only = conditions[0] if len(conditions) == 1 else None
    return (Condition(f"not ({describe(conditions)})"[:400], None, only),)


def either(options: Iterable[Item]) -> Value:
    """The value that is one of these, each under its conditions."""
    flat = [
        ((*outer, *inner), value) for outer, each in options for inner, value in options_of(each)
    ]
    if len(flat) == 1:
        return flat[0][1]
    flat = [(c, Unknown(whether(c)) if type(v) is Failure else v) for c, v in flat]
    flat.sort(key=_unlikeliness)
    kept: list[Item] = []
    for conditions, value in flat:
        for index, (known, other) in enumerate(kept):
            if is_same(value, other) or (type(value) is type(other) is Unknown):
                kept[index] = (tuple(c for c in known if c in conditions), other)
                break
        else:
            if len(kept) <= _MAX_OPTIONS:
                kept.append((conditions, value))
    if len(kept) > _MAX_OPTIONS:
        kept[_MAX_OPTIONS - 1 :] = [((), Unknown("one of many values"))]
    return kept[0][1] if len(kept) == 1 else Either(tuple(kept))


def _unlikeliness(option: Item) -> tuple[bool, ...]:
    conditions, value = option
    return not is_usual(conditions), isinstance(value, Unknown), value is None
