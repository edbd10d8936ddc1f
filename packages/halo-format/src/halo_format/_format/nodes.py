"""The two kinds of node, and the handles that name them."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, Literal, TypedDict, TypeGuard

import orjson

from halo_format._errors import HaloError
from halo_format._format.canonical import canonical_bytes, read_canonical

_HANDLE = re.compile(r"h:[0-9a-f]{64}")
_TEXT_LEAF = b'{"k":"l","value":"'


class Leaf(TypedDict):
    k: Literal["l"]
    value: Any


class Branch(TypedDict):
    k: Literal["b"]
    summary: str
    branches: dict[str, str]


Node = Leaf | Branch


def check_alg(alg: str) -> None:
    if alg != "sha256":
        raise ValueError(f"unknown hash algorithm {alg!r}: format v1 has only 'sha256'")


def is_handle(text: object) -> bool:
    return isinstance(text, str) and _HANDLE.fullmatch(text) is not None


def hash_bytes(data: bytes, alg: str = "sha256") -> str:
    """The handle of these bytes.

    Raises:
        ValueError: `alg` is unknown.
    """
    check_alg(alg)
    return "h:" + sha256(data).hexdigest()


def handle_of(value: object, alg: str = "sha256") -> str:
    """The handle of a bare value's canonical bytes, which is not the handle of its leaf.

    Raises:
        CanonicalizationError: The value is not JSON.
        ValueError: `alg` is unknown.
    """
    return hash_bytes(canonical_bytes(value), alg)


def leaf_node(value: Any) -> Leaf:
    """A node that holds a whole value."""
    return {"k": "l", "value": value}


def branch_node(summary: str, branches: Mapping[str, str]) -> Branch:
    """A node that names other nodes."""
    return {"k": "b", "summary": summary, "branches": dict(branches)}


def is_leaf(node: Mapping[str, Any]) -> TypeGuard[Leaf]:
    """Whether the node holds a value."""
    return node.get("k") == "l"


def is_branch(node: Mapping[str, Any]) -> TypeGuard[Branch]:
    """Whether the node names other nodes."""
    return node.get("k") == "b"


def serialize(node: Mapping[str, Any]) -> bytes:
    """The bytes that a node is stored as.

    Raises:
        CanonicalizationError: The node holds something that is not JSON.
    """
    return canonical_bytes(node)


def node_handle(node: Mapping[str, Any], alg: str = "sha256") -> str:
    """The handle that a node is stored under.

    Raises:
        CanonicalizationError: The node holds something that is not JSON.
        ValueError: `alg` is unknown.
    """
    return handle_of(node, alg)


def decode(data: bytes) -> Node:
    """Parse a stored node, leaving out any extra members. This does not check its hash.

    Raises:
        HaloError: The bytes are not a node.
    """
    try:
        # A piece of text holds no number, so it needs no search for long ones.
        node = orjson.loads(data) if data.startswith(_TEXT_LEAF) else read_canonical(data)
    except (ValueError, RecursionError) as error:
        raise HaloError(f"malformed node: not JSON ({error})") from None
    if isinstance(node, dict):
        if is_leaf(node) and "value" in node:
            return leaf_node(node["value"])
        summary, branches = node.get("summary"), node.get("branches")
        if node.get("k") == "b" and isinstance(summary, str) and isinstance(branches, dict):
            if not all(map(is_handle, branches.values())):
                raise HaloError("malformed node: one of its branches is not a handle")
            return branch_node(summary, branches)
    raise HaloError("malformed node: neither a leaf nor a branch")


def leaf_bytes(canonical_value: bytes) -> bytes:
    return b'{"k":"l","value":%b}' % canonical_value


def trimmed(data: bytes) -> bytes:
    """A copy to keep. orjson's output holds on to a buffer many times its length."""
    return bytes(memoryview(data))


def children_of(data: bytes) -> list[str]:
    """The handles that stored bytes name: none for a leaf, or for what is no node."""
    if data.startswith(b'{"k":"l"'):
        return []
    try:
        node = decode(data)
    except HaloError:
        return []
    return list(node["branches"].values()) if node["k"] == "b" else []


def kind_of(value: object) -> str:
    """A value's JSON type."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, (int, float)):
        return "number"
    if isinstance(value, str):
        return "string"
    return "object" if isinstance(value, dict) else "array"
