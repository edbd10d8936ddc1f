"""Following a plain path, which reads only the nodes on its way."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from halo_format._query.missing import look_up, no_such_key
from halo_format._query.syntax import Step
from halo_format._values.names import identifier, step
from halo_format._values.stored import MISSING, item_of, kind


class Pages(NamedTuple):
    ids: list[str]
    note: str
    """How far they go."""
    is_cut_anywhere: bool
    """Whether pages of text may end in the middle of a line."""


class Maps(Protocol):
    """All that a ref can reach."""

    def root(self, name: str) -> Any:
        """The value of a map or handle. Raises `UnknownHandle` if there is none."""

    def has(self, name: str) -> bool:
        """Whether the session has or had this map."""

    def exact_text(self, value: Any) -> Any:
        """If the value is a whole map that was parsed from text, that text; else `None`."""

    def pages(self, name: str) -> Pages:
        """The listing that this map is a page of."""


@dataclass(frozen=True)
class Result:
    value: Any
    """Plain, `Stored` or a `Window`."""
    notes: tuple[str, ...] = ()


def follow(path: tuple[Step, ...], maps: Maps) -> Result:
    where = identifier(str(path[0].key))
    value = maps.root(str(path[0].key))
    rest = list(path[1:])
    while rest:
        if value is None:
            return Result(None, (f"{where} is null.",))
        first = rest.pop(0)
        key = first.key
        if isinstance(key, int):
            member = item_of(value, key) if kind(value) == "array" else MISSING
            if member is MISSING:
                return Result(None, (no_such_item(value, where),))
        else:
            is_digits = first.is_bare and key.removeprefix("-").isdecimal()
            member = look_up(value, key, is_digits)
            while member is MISSING and first.is_bare and rest and rest[0].is_bare:
                key = f"{key}.{rest.pop(0).key}"
                member = look_up(value, key, False)
            if member is MISSING:
                raise no_such_key(str(first.key), [value], where)
        value, where = member, where + step(key)
    return Result(value)


def no_such_item(value: Any, where: str) -> str:
    if kind(value) == "array":
        return f"{where} has {len(value)} items, numbered from 0."
    advice = " Use .* for its values." if kind(value) == "object" else ""
    return f"{where} is of type {kind(value)}, not an array.{advice}"
