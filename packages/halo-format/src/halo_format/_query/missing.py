"""Keys that are not there, which plain JMESPath would answer with null."""

import difflib
from collections.abc import Sequence
from typing import Any

from halo_format._errors import HaloError, InvalidRef, UnknownHandle, WrongKind
from halo_format._values.names import clip, identifier, step
from halo_format._values.stored import MISSING, Stored, item_of, kind, member_of, settled

_MAX_SAMPLES = 50
_MAX_KEYS_COMPARED = 2000


def look_up(value: Any, name: str, may_index: bool) -> Any:
    """An object's member, or the item meant by `rows.3`, or `MISSING`."""
    value = settled(value)
    if kind(value) == "object":
        return member_of(value, name)
    if may_index and kind(value) == "array":
        return item_of(value, int(name))
    return MISSING


class FieldUse:
    """One place in a query where a field is read, and whether any value had it."""

    def __init__(self, name: str, is_compared: bool = False) -> None:
        self.name = name
        self.is_compared = is_compared
        self.found = False
        self.lacking: list[Any] = []

    @property
    def failed(self) -> bool:
        return bool(self.lacking) and not self.found

    def note_absence(self, value: Any) -> None:
        if value is not None and len(self.lacking) < _MAX_SAMPLES:
            self.lacking.append(value)

    def error(self, is_map: bool) -> HaloError:
        if is_map:
            return InvalidRef(
                f"Inside a filter or projection, {identifier(self.name)} means a field of each"
                " item, not the map of that name."
            )
        error = no_such_key(self.name, self.lacking)
        if self.is_compared:
            return type(error)(f"{error} To compare with text, write '{clip(self.name, 40)}'.")
        return error


def no_such_key(name: str, values: Sequence[Any], where: str = "") -> HaloError:
    """The error for a key that none of these values has. `where` is the ref of a single one."""
    shown = identifier(clip(name, 60))
    objects = [each for each in map(settled, values) if kind(each) == "object"]
    if objects:
        keys = dict.fromkeys(
            key
            for each in objects
            for key in (each.keys_near(name) if isinstance(each, Stored) else each)
        )
        place = f"{where} has no key {shown}" if where else f"No item has the key {shown}"
        return UnknownHandle(f"{place}. {suggest(name, list(keys), 'Keys')}")
    actual, subject = kind(values[0]), where or "X"
    if name in ("length", "size", "count") and actual in ("array", "string"):
        advice = f"write length({subject})"
    elif actual == "array":
        advice = f"write {subject}[]{step(name)} for every item, or {subject}[0]{step(name)}"
    elif actual == "string":
        advice = (
            f"write json({subject}){step(name)} if it holds JSON, or data({subject}){step(name)}"
        )
    else:
        advice = "it has no parts"
    return WrongKind(
        f"Cannot read the key {shown} of {where or 'a value'}, of type {actual}: {advice}."
    )


def suggest(name: str, known: Sequence[str], heading: str) -> str:
    """Near spellings, or failing those the first few that there are."""
    folded = {key[:80].casefold(): key for key in known[:_MAX_KEYS_COMPARED]}
    wanted = name[:80].casefold()
    near = difflib.get_close_matches(wanted, folded, n=3)
    near += [key for key in folded if wanted and wanted in key and key not in near][:2]
    if near:
        return f"Did you mean {' or '.join(identifier(clip(folded[key], 100)) for key in near)}?"
    listed = ", ".join(identifier(clip(key, 40)) for key in known[:12]) or "none"
    return f"{heading}: {listed}{', …' if len(known) > 12 else '.'}"
