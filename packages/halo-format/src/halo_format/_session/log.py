"""The audit log's entries, and the chain that links them.

An entry is stored as its hash, a space, and the JSON that was hashed. In version 2, a call's
arguments and refs are *private*: they stand right after the hash, as JSON with no space in it, and
the rest holds only their hash. So they can be erased, and the chain still verifies.
"""

import secrets
from dataclasses import dataclass
from typing import Any

import orjson

from halo_format._errors import HaloError, too_new
from halo_format._format.nodes import hash_bytes
from halo_format._stores.protocol import NextEntry

VERSION = 2
_HASH_LENGTH = len(hash_bytes(b""))
_PRIVATE = ("args", "args_digest", "digest")
_COMMON = {"version": int, "session": str, "number": int, "ts": str, "event": str, "details": dict}


@dataclass(frozen=True)
class AuditEntry:
    """One event: `ingest`, `fetch`, `value`, `pass`, `drop` or `expire`."""

    number: int
    hash: str
    previous: str | None
    session: str
    ts: str
    event: str
    details: dict[str, Any]


def next_entry(
    session: str, ts: str, event: str, details: dict[str, Any], *, erasable: bool = False
) -> NextEntry:
    private = b""
    if erasable:
        details, private = _parted(details)

    def make(number: int, last: bytes | None) -> bytes:
        body = orjson.dumps(
            {
                "version": VERSION if erasable else 1,
                "session": session,
                "number": number,
                "previous": None if last is None else hash_of(last),
                "ts": ts,
                "event": event,
                "details": details,
                **({"private": hash_bytes(private)} if private else {}),
            }
        )
        return b"%b%b %b" % (hash_bytes(body).encode(), private, body)

    return make


def hash_of(stored: bytes) -> str:
    """An entry's hash as computed, whatever it claims."""
    return hash_bytes(stored.partition(b" ")[2])


def erased(stored: bytes) -> bytes:
    """The entry without its private part."""
    return stored[:_HASH_LENGTH] + stored[stored.index(b" ") :]


def was_erased(stored: bytes) -> bool:
    return stored[_HASH_LENGTH:].startswith(b" ") and b'},"private":"h:' in stored[-100:]


def read_entry(stored: bytes) -> AuditEntry:
    """The entry, with the hash that it claims.

    Raises:
        HaloError: It is malformed.
        StoreError: It is of a newer version.
    """
    start, _, body = stored.partition(b" ")
    claimed, private = start[:_HASH_LENGTH], start[_HASH_LENGTH:]
    try:
        members = orjson.loads(body)
        if members["version"] > VERSION:
            raise too_new("the audit log is", members["version"], VERSION)
        is_intact = not private or hash_bytes(private) == members["private"]
        if is_intact and all(isinstance(members[name], kind) for name, kind in _COMMON.items()):
            members["hash"] = claimed.decode()
            if private:
                _rejoin(members["details"], orjson.loads(private))
            return AuditEntry(*(members[name] for name in AuditEntry.__dataclass_fields__))
    except (ValueError, TypeError, KeyError):
        pass
    raise HaloError("the audit log has a malformed entry")


def maps_named(entry: AuditEntry) -> set[str]:
    """The map that an entry is about, or those that it read."""
    read = {id for read in entry.details.get("reads", ()) for id in read["maps"]}
    return read | ({entry.details["id"]} if "id" in entry.details else set())


def _parted(details: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
    public = dict(details)
    private = {key: public.pop(key) for key in _PRIVATE if key in public}
    if "reads" in public:
        public["reads"] = [dict(read) for read in public["reads"]]
        private["refs"] = [read.pop("ref") for read in public["reads"]]
    if not private:
        return public, b""
    # Without the salt, the hash that remains would confirm a guess.
    text = orjson.dumps({**private, "salt": secrets.token_hex(16)})
    return public, text.replace(b" ", rb"\u0020")


def _rejoin(details: dict[str, Any], private: dict[str, Any]) -> None:
    del private["salt"]
    for read, ref in zip(details.get("reads", ()), private.pop("refs", ()), strict=True):
        read["ref"] = ref
    details.update(private)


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
