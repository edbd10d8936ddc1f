"""A column's values, and the form in which SQLite holds them."""

import re
from functools import cached_property
from typing import Any

from halo_format._format.nodes import kind_of
from halo_format._query.missing import no_such_key
from halo_format._values.plain import compact

LARGEST_INTEGER = 2**63 - 1

# SQLite takes a column's affinity from these names, and hands them back with a result.
BOOLEAN, JSON, BIG_INTEGER, MIXED = "BOOLEAN", "JSON_TEXT", "BIG_TEXT", "MIXED_BLOB"

_KINDS = {bool: "boolean", int: "number", float: "number", str: "string", dict: "object"}
_DECIMAL_COMMA = re.compile(r"[0-9],(?![0-9]{3}(?![0-9]))[0-9]+[^0-9,.]*$")
_STEP = re.compile(r'\.("[^"]*"|[^.\["]+)|\[([0-9]+)\]')


def json_path(keys: list[str]) -> str:
    return "$" + "".join(f".{key}" if key.isidentifier() else f'."{key}"' for key in keys)


def without_commas(name: str, example: str) -> str:
    """SQL that makes numerals of figures like this one. `1,5` is one and a half, not 15."""
    if _DECIMAL_COMMA.search(example):
        return f"replace(replace({name}, '.', ''), ',', '.')"
    return f"replace({name}, ',', '')"


class Column:
    def __init__(self, name: str, values: list[Any], *, is_declared: bool = True) -> None:
        self.name, self.values = name, values
        self.is_declared = is_declared
        """Whether SQLite knows its type, and so converts a literal that is compared with it."""

    @cached_property
    def _types(self) -> set[type]:
        return set(map(type, self.values)) - {type(None)}

    @cached_property
    def kinds(self) -> set[str]:
        """The JSON types of its values, but for null."""
        return {_KINDS.get(each, "array") for each in self._types}

    @property
    def is_nested(self) -> bool:
        return not self.kinds.isdisjoint(("object", "array"))

    @cached_property
    def has_big_integers(self) -> bool:
        if int not in self._types:
            return False
        are_all = self._types == {int}
        integers = filter(None, self.values) if are_all else filter(_is_integer, self.values)
        return max(map(abs, integers), default=0) > LARGEST_INTEGER

    @property
    def declared_type(self) -> str:
        """With a type, `id = '7'` finds the number 7, and `code = 7` the text."""
        if self.kinds == {"number"}:
            return BIG_INTEGER if self.has_big_integers else "NUMERIC"
        if self.kinds and self.kinds <= {"object", "array"}:
            return JSON
        if len(self.kinds) > 1:
            return MIXED
        return BOOLEAN if self.kinds == {"boolean"} else "TEXT"

    def cells(self) -> list[Any]:
        if not (self.is_nested or self.has_big_integers):
            return self.values
        return [compact(each) if _needs_text(each) else each for each in self.values]

    def example(self, kind: str) -> Any:
        return next(each for each in self.values if kind_of(each) == kind)

    def at(self, path: str) -> "Column | None":
        """The values at a JSON path such as `$.a[0]`, or `None` if it is not so plain as that.

        Raises:
            UnknownHandle, WrongKind: No row has one of its keys.
        """
        steps = _STEP.findall(path)
        if "$" + "".join(f".{key}" if key else f"[{index}]" for key, index in steps) != path:
            return None
        values = self.values
        for key, index in steps:
            if not key:
                at = int(index)
                values = [each[at] for each in values if type(each) is list and at < len(each)]
                continue
            key = key.strip('"')
            found = [each[key] for each in values if type(each) is dict and key in each]
            present = [each for each in values[:1000] if each is not None][:50]
            if not found and present:
                # Text may hold JSON of its own.
                if any(isinstance(each, str) for each in present):
                    return None
                raise no_such_key(key, present)
            values = found
        return Column(self.name, values, is_declared=False)


def _is_integer(value: Any) -> bool:
    return type(value) is int


def _needs_text(value: Any) -> bool:
    return isinstance(value, (dict, list)) or (type(value) is int and abs(value) > LARGEST_INTEGER)
