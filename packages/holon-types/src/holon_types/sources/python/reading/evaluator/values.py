"""What an expression can stand for: plain data as itself, and anything else as a class here."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

Value: TypeAlias = Any
Names: TypeAlias = dict[str, Value]
Conditions: TypeAlias = tuple["Condition", ...]
Consumer: TypeAlias = Callable[[Conditions, Value], bool]
"""Takes an item and the conditions under which it is there, and says whether to go on."""

MISSING: Any = object()
SCALARS = (type(None), bool, int, float, str, bytes)
SPREAD = "**"
"""The keyword under which a call carries the keywords that can't be known."""

_MAX_OPTIONS = 8
_FLATTENED_PACKAGES = {
    "fastmcp": "fastmcp",
    "mcp": "mcp",
    "mcp_types": "mcp",
    "pydantic": "pydantic",
    "pydantic_settings": "pydantic",
    "typing_extensions": "typing",
}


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


@dataclass(eq=False)
class Condition:
    """One outcome of a test that only running the server would decide."""

    text: str
    likely: bool | None = None
    """Whether it holds with default settings, where that is known."""
    opposite: Condition | None = field(default=None, repr=False)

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


class View(list[Value]):
    """A range, or a dict's keys, values or items, made afresh whenever a variable gives it."""

    afresh: Callable[[], View] | None = None


@dataclass(eq=False)
class Either:
    """One of several values, the likeliest first."""

    options: tuple[tuple[Conditions, Value], ...]


@dataclass(eq=False)
class Maybe:
    """An item of a list or set, or a dict's value, that is there only under some conditions."""

    value: Value
    conditions: Conditions


@dataclass(frozen=True)
class External:
    """A name from outside the server's own source."""

    path: str

    @cached_property
    def name(self) -> str:
        """One spelling for what a package exports from several modules: `mcp.Tool`."""
        package, *parts = self.path.split(".")
        if package not in _FLATTENED_PACKAGES or parts[:1] == ["v1"]:
            return self.path
        while len(parts) > 1 and not parts[0][:1].isupper():
            del parts[0]
        return ".".join([_FLATTENED_PACKAGES[package], *parts])


@dataclass(eq=False)
class Record:
    """An object of an outside class that only holds its arguments, such as `Field(ge=1)`."""

    name: str
    place: Place
    args: tuple[Value, ...] = ()
    attributes: Names = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    """To be reported if it ends up in the contract."""

    def argument(self, position: int, keyword: str, default: Value = MISSING) -> Value:
        if position < len(self.args):
            return self.args[position]
        return self.attributes.get(keyword, default)


@dataclass(eq=False)
class Scope:
    module: Module
    parent: Scope | None = None
    names: Names = field(default_factory=dict)
    outer: dict[str, Scope] = field(default_factory=dict)
    """Where each `global` or `nonlocal` name lives."""
    owner: Class | None = None
    """The class whose body this is."""
    is_comprehension: bool = False


@dataclass(eq=False)
class Module:
    name: str
    path: Path
    """Its file, or the folder of a namespace package."""
    label: str
    folder: Path | None = None
    """Set for a package."""
    tree: ast.Module | None = None
    defers_annotations: bool = False
    is_open: bool = False
    """Whether it may hold names that we did not see, as after `from outside import *`."""

    @cached_property
    def scope(self) -> Scope:
        return Scope(self)

    @property
    def attributes(self) -> Names:
        return self.scope.names


@dataclass(eq=False)
class Applied:
    """A subscripted type, such as `list[int]`."""

    origin: Value
    args: tuple[Value, ...]
    scope: Scope
    """Where quoted names among the arguments are looked up."""


@dataclass(eq=False)
class Deferred:
    """An annotation that is evaluated when it is needed."""

    node: ast.expr
    scope: Scope


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    defaults: Names
    attributes: Names
    marks: tuple[Value, ...] = ()
    """The decorators that we did not evaluate: `property`, or one from another package."""

    @property
    def place(self) -> Place:
        return Place(self.scope.module.label, self.node.lineno)

    def is_marked(self, *names: str) -> bool:
        return any(name_of(mark) in names for mark in self.marks)


@dataclass(eq=False)
class Bound:
    """A method with its receiver, or a `functools.partial`."""

    function: Value
    args: tuple[Value, ...]
    keywords: Names = field(default_factory=dict)
    attributes: Names = field(default_factory=dict)


@dataclass(eq=False)
class Native:
    """A function whose behaviour we supply."""

    run: Callable[[list[Value], Names], Value]
    receiver: Value = None
    """The server that it changes, if it is a method of one."""


@dataclass(eq=False)
class Class:
    name: str
    scope: Scope
    place: Place
    bases: tuple[Value, ...] = ()
    keywords: Names = field(default_factory=dict)
    ancestry: list[Value] = field(default_factory=list, repr=False)
    """The method resolution order, starting with the class itself."""
    annotations: Names = field(default_factory=dict)
    field_places: dict[str, Place] = field(default_factory=dict)
    members: dict[str, Member] = field(default_factory=dict)
    marks: tuple[Value, ...] = ()
    subclasses: list[Class] = field(default_factory=list, repr=False)

    @property
    def attributes(self) -> Names:
        return self.scope.names

    @property
    def lineage(self) -> list[Class]:
        """Its ancestry within the source."""
        return [cls for cls in self.ancestry if isinstance(cls, Class)]

    def inherits(self, *names: str) -> bool:
        return any(name_of(base) in names for base in self.ancestry)

    def find(self, name: str) -> Value:
        owner = next((cls for cls in self.lineage if name in cls.attributes), None)
        return owner.attributes[name] if owner else MISSING


@dataclass(eq=False)
class Instance:
    cls: Class
    attributes: Names = field(default_factory=dict)


class Member(Instance):
    """A member of an enum. One that is also a `str` or an `int` equals its value."""

    @property
    def value(self) -> Value:
        return self.attributes["value"]

    @property
    def is_scalar(self) -> bool:
        mixins = ("builtins.str", "builtins.int", "enum.StrEnum", "enum.IntEnum")
        return isinstance(self.value, SCALARS) and self.cls.inherits(*mixins)

    def __eq__(self, other: object) -> bool:
        return self is other or (self.is_scalar and bool(self.value == other))

    def __hash__(self) -> int:
        return hash(self.value) if self.is_scalar else id(self)


def name_of(value: Value) -> str:
    """The outside name that a value is, or was made from; otherwise empty."""
    if isinstance(value, Applied):
        return name_of(value.origin)
    return value.name if isinstance(value, External | Record) else ""


def origin_of(value: Value) -> str:
    """What to call a value in a message."""
    match value:
        case Unknown(origin=text) | External(path=text) | Record(name=text) | Class(name=text):
            return text
        case Either(options=options):
            unknowns = (origin_of(v) for _, v in options if isinstance(v, Unknown))
            return next(unknowns, describe(options[0][0]) or "a setting")
        case Applied(origin=inner) | Maybe(value=inner) | Instance(cls=inner):
            return origin_of(inner)
    return "a computed value"


def describe(conditions: Iterable[Condition]) -> str:
    texts = list(dict.fromkeys(condition.text for condition in conditions))
    return " and ".join(f"({t})" if " or " in t and len(texts) > 1 else t for t in texts)


def likeliest(value: Value) -> Value:
    if isinstance(value, Maybe):
        value = value.value
    return value.options[0][1] if isinstance(value, Either) else value


def options_of(value: Value) -> tuple[tuple[Conditions, Value], ...]:
    return value.options if isinstance(value, Either) else (((), value),)


def is_same(left: Value, right: Value) -> bool:
    if left is right:
        return True
    if type(left) is not type(right):
        return False
    if isinstance(left, External):
        return bool(left.name == right.name)
    return isinstance(left, SCALARS) and left == right


def either(options: Iterable[tuple[Conditions, Value]]) -> Value:
    """The value that is one of these, each under its conditions."""
    flat = [
        ((*outer, *inner), value) for outer, each in options for inner, value in options_of(each)
    ]
    if len(flat) == 1:
        return flat[0][1]
    flat = [(c, Unknown(v.origin) if type(v) is Failure else v) for c, v in flat]
    flat.sort(key=_unlikeliness)
    kept: list[tuple[Conditions, Value]] = []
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


def _unlikeliness(option: tuple[Conditions, Value]) -> tuple[bool, ...]:
    conditions, value = option
    return any(c.likely is False for c in conditions), isinstance(value, Unknown), value is None
