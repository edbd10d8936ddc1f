"""Which maps are pages of one listing: calls of one tool that differ only in where they start."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from halo_format._format.nodes import hash_bytes
from halo_format._session.records import Record

_POSITION = re.compile(
    r"\$?(page(number|num|no|index)?|offset|skip|after|marker|start(at|index)?"
    r"|startingafter|\w*cursor|(next|page|nextpage|continuation|pagination|skip)token|continue)"
)
_DIGEST_LENGTH = 16


class Place(NamedTuple):
    """Digests, so that a map's record holds none of its call's arguments."""

    listing: str
    page: str
    """Empty for a call that gave no position."""


def place_of(arguments: str) -> Place:
    """Where a call stands, given its arguments as JSON."""
    members = json.loads(arguments) if arguments.startswith("{") else {"": arguments}
    position: dict[str, Any] = {}
    rest = _without_position(members, position)
    return Place(_digest(rest), _digest(position) if position else "")


def pages_of(id: str, records: Mapping[str, Record]) -> tuple[list[str], list[str]]:
    """The pages of this map's listing, and the same tool's other maps. `records` is oldest first.

    A page that was asked for twice counts once. Asking for the first page again starts a new
    listing, since the data may have changed in between.
    """
    own = records[id]
    same_tool = [key for key, each in records.items() if each.origin == own.origin]
    runs: list[dict[str, str]] = []
    for key in same_tool:
        record = records[key]
        if record.listing != own.listing or (not own.listing and key != id):
            continue
        if not runs or not record.page or record.page == next(iter(runs[-1])):
            runs.append({})
        runs[-1][record.page] = key
        if key == id:
            own_run = runs[-1]
    pages = list(own_run.values())
    return pages, [key for key in same_tool if key not in pages]


def _without_position(members: dict[str, Any], position: dict[str, Any]) -> dict[str, Any]:
    rest = {}
    for key, value in members.items():
        if isinstance(value, dict):
            # Some tools take all their arguments in one object.
            if inner := _without_position(value, position):
                rest[key] = inner
        elif not _POSITION.fullmatch(re.sub("[-_]", "", key.lower())) or _is_date(value):
            rest[key] = value
        elif value not in (None, "", 0):
            position[key] = value
    return rest


def _is_date(value: Any) -> bool:
    """`start` and `after` may also filter by time."""
    return isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value) is not None


def _digest(value: Any) -> str:
    return hash_bytes(json.dumps(value, sort_keys=True).encode())[-_DIGEST_LENGTH:]
