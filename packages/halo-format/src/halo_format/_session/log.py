"""The audit log's entries, and the chain that links them.

An entry is stored as its hash, a space, and the JSON that was hashed.
"""

from dataclasses import dataclass
from typing import Any

import orjson

from halo_format._errors import HaloError
from halo_format._format.nodes import hash_bytes
from halo_format._session.records import VERSION, check_version
from halo_format._stores.protocol import NextEntry

_COMMON = {"version": int, "session": str, "number": int, "ts": str, "event": str, "details": dict}


@dataclass(frozen=True)
class AuditEntry:
    """One event: `ingest`, `fetch`, `value`, `pass` or `drop`."""

    number: int
    hash: str
    previous: str | None
    session: str
    ts: str
    event: str
    details: dict[str, Any]


def next_entry(session: str, ts: str, event: str, details: dict[str, Any]) -> NextEntry:
    def make(number: int, last: bytes | None) -> bytes:
        body = orjson.dumps(
            {
                "version": VERSION,
                "session": session,
                "number": number,
                "previous": None if last is None else hash_of(last),
                "ts": ts,
                "event": event,
                "details": details,
            }
        )
        return b"%b %b" % (hash_bytes(body).encode(), body)

    return make


def hash_of(stored: bytes) -> str:
    """An entry's hash as computed, whatever it claims."""
    return hash_bytes(stored.partition(b" ")[2])


def read_entry(stored: bytes) -> AuditEntry:
    """The entry, with the hash that it claims.

    Raises:
        HaloError: It is malformed.
        StoreError: It is of a newer version.
    """
    claimed, _, body = stored.partition(b" ")
    try:
        members = orjson.loads(body)
        check_version(members["version"], "the audit log")
        if all(isinstance(members[name], kind) for name, kind in _COMMON.items()):
            members["hash"] = claimed.decode()
            return AuditEntry(*(members[name] for name in AuditEntry.__dataclass_fields__))
    except (ValueError, TypeError, KeyError):
        pass
    raise HaloError("the audit log has a malformed entry")


def summarise_reads(children: dict[str, list[str]]) -> dict[str, list[str]]:
    """`trees` were read to their last leaf and `nodes` alone, so a full scan is one handle."""
    whole: dict[str, bool] = {}

    def is_whole(handle: str) -> bool:
        if handle not in whole:
            whole[handle] = handle in children and all(map(is_whole, children[handle]))
        return whole[handle]

    implied = {child for handle in children if is_whole(handle) for child in children[handle]}
    return {
        "nodes": [handle for handle in children if not is_whole(handle)],
        "trees": [handle for handle in children if is_whole(handle) and handle not in implied],
    }
