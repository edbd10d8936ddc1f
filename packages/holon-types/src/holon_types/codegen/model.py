"""The type model: Python types as data, between schemas and text."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias


@dataclass(frozen=True)
class Plain:
    name: str
    format: str = ""


@dataclass(frozen=True)
class Constants:
    """A `Literal`, holding source text so that `True` and `1` differ."""

    sources: tuple[str, ...]


@dataclass(frozen=True)
class Generic:
    name: str
    arguments: tuple[Type, ...]


@dataclass(frozen=True)
class Union:
    members: tuple[Type, ...]


@dataclass(frozen=True)
class Named:
    """A definition, by its position in the module's list of them."""

    index: int


Type: TypeAlias = Plain | Constants | Generic | Union | Named

ANY = Plain("Any")
NEVER = Plain("Never")
NONE = Plain("None")
STR = Plain("str")


@dataclass(frozen=True)
class Field:
    key: str
    type: Type
    required: bool
    doc: str = ""


@dataclass(frozen=True)
class Record:
    """A `TypedDict`. `extras` types the other keys where the schema gives them a type."""

    fields: tuple[Field, ...]
    extras: Type | None = None


@dataclass(frozen=True)
class Definition:
    """A class or an alias."""

    name: str
    """The name that it would like; another definition may get there first."""
    label: str
    """What the schema calls it. Equal definitions are shared only under one label."""
    body: Record | Type
    doc: str = ""


def list_of(item: Type) -> Type:
    return Generic("list", (item,))


def dict_of(value: Type) -> Type:
    return Generic("dict", (STR, value))


def members(type_: Type) -> tuple[Type, ...]:
    return type_.members if isinstance(type_, Union) else (type_,)


def size(type_: Type) -> int:
    """How many names it takes to spell the type."""
    if isinstance(type_, Union):
        return sum(map(size, type_.members))
    return 1 + sum(map(size, type_.arguments)) if isinstance(type_, Generic) else 1


def union(types: Iterable[Type]) -> Type:
    """The simplest spelling of a union: flat, with one `Literal` first and `None` last."""
    if len(types := list(types)) == 1:
        return types[0]
    flat = dict.fromkeys(m for type_ in types for m in members(type_) if m != NEVER)
    if ANY in flat:
        return ANY
    sources = dict.fromkeys(s for m in flat if isinstance(m, Constants) for s in m.sources)
    rest: list[Type] = [m for m in flat if not isinstance(m, Constants)]
    rest = _merged(_merged(rest, "list", "Sequence"), "dict", "Mapping")
    if "True" in sources and "False" in sources and Plain("bool") not in rest:
        rest.append(Plain("bool"))
    plain = {m.name for m in rest if isinstance(m, Plain)}
    kept = tuple(source for source in sources if class_of(source) not in plain)
    rest.sort(key=lambda member: member == NONE)
    result = [Constants(kept), *rest] if kept else rest
    return Union(tuple(result)) if len(result) > 1 else result[0] if result else NEVER


def _merged(types: list[Type], concrete: str, abstract: str) -> list[Type]:
    """`list[A] | list[B]` as `Sequence[A | B]`: mypy can't check a literal against the former."""
    alike = [t for t in types if isinstance(t, Generic) and t.name in (concrete, abstract)]
    if len(alike) < 2:
        return types
    arguments = (*alike[0].arguments[:-1], union(t.arguments[-1] for t in alike))
    return [*(t for t in types if t not in alike), Generic(abstract, arguments)]


def class_of(source: str) -> str:
    """The class of one of a `Literal`'s values."""
    return "bool" if source in ("True", "False") else "str" if source[0] in "'\"" else "int"


def relink(body: Record | Type, move: Callable[[int], int]) -> Record | Type:
    """The body with every reference to a definition passed through `move`."""

    def visit(type_: Type) -> Type:
        match type_:
            case Named(index):
                return Named(move(index))
            case Generic(name, arguments):
                return Generic(name, tuple(map(visit, arguments)))
            case Union(parts):
                return Union(tuple(map(visit, parts)))
        return type_

    if not isinstance(body, Record):
        return visit(body)
    fields = tuple(Field(f.key, visit(f.type), f.required, f.doc) for f in body.fields)
    return replace(body, fields=fields, extras=body.extras and visit(body.extras))
