"""The rows of `json_each(ref)` and `json_tree(ref)`."""

from collections.abc import Iterable
from typing import Any

from halo_format._query.budget import Budget
from halo_format._values.names import step

_NAMES = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path")
_TYPES = {dict: "object", list: "array", str: "text", int: "integer", float: "real"}
_SIZE_OF_ROW = 64


def members_table(whole: Any, path: str, is_deep: bool, budget: Budget) -> dict[str, list[Any]]:
    """By column: a row for each member, or for the whole and each value at any depth in it."""
    rows: list[tuple[Any, ...]] = []

    def add(key: str | int | None, value: Any, parent: int | None, above: str) -> None:
        number, fullkey = len(rows), above if key is None else above + step(key)
        budget.build(_SIZE_OF_ROW + len(fullkey))
        kind = _TYPES.get(type(value)) or ("null" if value is None else str(value).lower())
        atom = None if kind in ("object", "array") else value
        rows.append((key, value, kind, atom, number, parent, fullkey, above))
        for name, member in _members(value) if is_deep else ():
            add(name, member, number, fullkey)

    is_opened = not is_deep and isinstance(whole, (dict, list))
    for key, value in _members(whole) if is_opened else [(None, whole)]:
        add(key, value, None, path)
    return {name: [row[at] for row in rows] for at, name in enumerate(_NAMES)}


def _members(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()
