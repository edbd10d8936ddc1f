"""What a keyword argument accepts beyond JSON: the Python values that the runtime converts.

Keys of a `TypedDict` are left exact. They are invariant, so widening them would stop one tool's
output from being passed to another.
"""

from __future__ import annotations

import re

from holon_types.codegen import model
from holon_types.codegen.model import Generic, Named, Plain, Record, Type
from holon_types.codegen.table import Table

_CLASS_OF_FORMAT = {
    "date-time": "datetime",
    "date": "date",
    "time": "time",
    "duration": "timedelta",
    "uuid": "UUID",
    "uuid4": "UUID",
    "path": "PurePath",
    "file-path": "PurePath",
    "directory-path": "PurePath",
}
_CONVERTED = frozenset(map(Plain, {*_CLASS_OF_FORMAT.values(), "Enum", "BaseModel"}))
_NAMES_A_PATH = re.compile(r"(^|[_-])(path|dir|directory)$|[a-z](Path|Dir|Directory)$")


def accepted(name: str, type_: Type, table: Table) -> Type:
    is_path = _NAMES_A_PATH.search(name) is not None

    def widen(type_: Type, seen: frozenset[Named]) -> list[Type]:
        match type_:
            case model.Union(members):
                return [wide for member in members for wide in widen(member, seen)]
            case Plain("str", format_):
                extra = _CLASS_OF_FORMAT.get(format_ or ("path" if is_path else ""))
                return [type_, Plain(extra)] if extra else [type_]
            case model.Constants(sources) if len(sources) > 1:
                return [type_, Plain("Enum")]
            case Named() if type_ not in seen:
                if isinstance(body := table.body(type_), Record):
                    return [type_, Plain("BaseModel")]
                return [type_, *(t for t in widen(body, seen | {type_}) if t in _CONVERTED)]
            case Generic("list", (item,)) if _takes_text(item, table):
                # A `str` is a `Sequence[str]`, and passing one for a list is a common slip.
                return [type_, Generic("tuple", (item, Plain("...")))]
            case Generic("list", (item,)):
                return [Generic("Sequence", (model.union(widen(item, seen)),))]
            case Generic("dict", (key, value)):
                return [Generic("Mapping", (key, model.union(widen(value, seen))))]
        return [type_]

    if any(isinstance(t, Generic) and t.name == "tuple" for t in model.members(type_)):
        return type_  # A `Sequence` beside it would let a wrong tuple through.
    return model.union(sorted(widen(type_, frozenset()), key=_CONVERTED.__contains__))


def _takes_text(type_: Type, table: Table) -> bool:
    """Whether a `str` could pass for a sequence of this type."""
    for member in model.members(type_):
        if isinstance(member, Plain) and member.name in ("str", "Any"):
            return True
        if isinstance(member, Named) and isinstance(body := table.body(member), model.Union):
            return any(isinstance(part, Plain) for part in body.members)
    return False
