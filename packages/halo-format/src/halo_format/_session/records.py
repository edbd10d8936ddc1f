"""What a store keeps about each map."""

from dataclasses import dataclass

import orjson

from halo_format._errors import HaloError, too_new
from halo_format._format.nodes import is_handle, trimmed
from halo_format._query.names import identifier

VERSION = 1


@dataclass(frozen=True)
class MapInfo:
    """One of a session's maps. `size` is about the length of its compact JSON."""

    id: str
    root: str
    tool: str
    ts: str
    size: int

    @property
    def ref(self) -> str:
        """The id as a ref spells it, which is quoted unless it is an identifier."""
        return identifier(self.id)


@dataclass(frozen=True)
class Record:
    root: str
    shape: str
    """The handle of a leaf that holds the map's outline."""
    tool: str
    ts: str
    size: int

    def to_bytes(self) -> bytes:
        return trimmed(orjson.dumps({"version": VERSION, **vars(self)}))

    @classmethod
    def read(cls, id: str, data: bytes) -> "Record":
        malformed = HaloError(f"the store's record of map {identifier(id)} is malformed")
        try:
            members = orjson.loads(data)
            check_version(members["version"], f"map {identifier(id)}")
            record = cls(*(members[name] for name in cls.__dataclass_fields__))
        except (ValueError, TypeError, KeyError):
            raise malformed from None
        types = [type(record.tool), type(record.ts), type(record.size)]
        if not (is_handle(record.root) and is_handle(record.shape) and types == [str, str, int]):
            raise malformed
        return record

    def info(self, id: str) -> MapInfo:
        return MapInfo(id, self.root, self.tool, self.ts, self.size)


def check_version(version: int, subject: str) -> None:
    if version > VERSION:
        raise too_new(f"{subject} is", version, VERSION)
