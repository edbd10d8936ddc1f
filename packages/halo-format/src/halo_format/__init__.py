"""Keep large tool results out of a model's context: a small map, and verified queries."""

from halo_format._errors import (
    CanonicalizationError,
    HaloError,
    HashMismatch,
    InvalidRef,
    LimitExceeded,
    MapDropped,
    StoreError,
    UnknownHandle,
    WrongKind,
)
from halo_format._format.canonical import canonical, canonical_bytes
from halo_format._format.carve import auto_carve, derive_summary, make_auto_carve
from halo_format._format.encode import Encoded, encode, extend, merge
from halo_format._format.envelope import Envelope, build_envelope, verify_envelope
from halo_format._format.navigator import Navigator, fetch, fetch_many, open_, walk
from halo_format._format.nodes import (
    Node,
    branch_node,
    decode,
    handle_of,
    hash_bytes,
    is_branch,
    is_leaf,
    leaf_node,
    node_handle,
    serialize,
)
from halo_format._format.store import Store
from halo_format._session.audit import Audit, Verification
from halo_format._session.coverage import Coverage
from halo_format._session.log import AuditEntry
from halo_format._session.records import MapInfo
from halo_format._session.session import HaloSession, Ingested, KeyOf
from halo_format._stores.file import FileStore
from halo_format._stores.memory import MemoryStore
from halo_format._stores.protocol import Collected, SessionStore
from halo_format._stores.redis import RedisStore
from halo_format._stores.sqlite import SQLiteStore
from halo_format._stores.url import open_store
from halo_format._values.plain import json_text, plain_json

__all__ = [
    "Audit",
    "AuditEntry",
    "CanonicalizationError",
    "Collected",
    "Coverage",
    "Encoded",
    "Envelope",
    "FileStore",
    "HaloError",
    "HaloSession",
    "HashMismatch",
    "Ingested",
    "InvalidRef",
    "KeyOf",
    "LimitExceeded",
    "MapDropped",
    "MapInfo",
    "MemoryStore",
    "Navigator",
    "Node",
    "RedisStore",
    "SQLiteStore",
    "SessionStore",
    "Store",
    "StoreError",
    "UnknownHandle",
    "Verification",
    "WrongKind",
    "auto_carve",
    "branch_node",
    "build_envelope",
    "canonical",
    "canonical_bytes",
    "decode",
    "derive_summary",
    "encode",
    "extend",
    "fetch",
    "fetch_many",
    "handle_of",
    "hash_bytes",
    "is_branch",
    "is_leaf",
    "json_text",
    "leaf_node",
    "make_auto_carve",
    "merge",
    "node_handle",
    "open_",
    "open_store",
    "plain_json",
    "serialize",
    "verify_envelope",
    "walk",
]
