"""Envelopes: a root handle, with a view of the root that can be checked against it."""

from collections.abc import Mapping
from typing import Any, TypedDict

from halo_format._errors import CanonicalizationError, HaloError, HashMismatch
from halo_format._format.nodes import branch_node, check_alg, is_handle, kind_of, node_handle
from halo_format._format.store import Store, read_node


class View(TypedDict):
    summary: str
    branches: dict[str, str]


class Source(TypedDict, total=False):
    id: str
    tool: str
    args: Any
    ts: str


class _Unsourced(TypedDict):
    halo: str
    alg: str
    root: str
    view: View


class Envelope(_Unsourced, total=False):
    """Names a tree. `source` says where it came from, and is not hashed."""

    source: Source


def build_envelope(root: str, root_node: Mapping[str, Any], alg: str = "sha256") -> Envelope:
    """The envelope of a root node.

    Raises:
        ValueError: `alg` is unknown.
    """
    check_alg(alg)
    return {"halo": "1", "alg": alg, "root": root, "view": _view_of(root_node)}


def verify_envelope(envelope: Mapping[str, Any]) -> bool:
    """Whether the view hashes to the root. It never does for a leaf root: `open_` checks those.

    Raises:
        ValueError: The envelope's `alg` is unknown.
    """
    try:
        view = envelope["view"]
        node = branch_node(view["summary"], view["branches"])
        version, alg, root = envelope["halo"], envelope["alg"], envelope["root"]
    except (KeyError, TypeError, ValueError):
        return False
    try:
        return bool(version == "1" and node_handle(node, alg) == root)
    except CanonicalizationError:
        return False


def check_envelope(envelope: Mapping[str, Any], store: Store) -> None:
    """Raise unless the envelope is of this format and its view is true."""
    if not isinstance(envelope, Mapping) or not {"halo", "alg", "root", "view"} <= set(envelope):
        raise HaloError("malformed envelope: it needs halo, alg, root and view")
    if envelope["halo"] != "1":
        raise HaloError(f"the envelope is of format {envelope['halo']!r}; this release reads '1'")
    check_alg(envelope["alg"])
    root, view = envelope["root"], envelope["view"]
    if not is_handle(root) or not isinstance(view, Mapping):
        raise HaloError("malformed envelope: its root is not a handle, or its view not an object")
    if not verify_envelope(envelope):
        true_view = _view_of(read_node(store, root))
        if any(view.get(name) != member for name, member in true_view.items()):
            raise HashMismatch(f"the envelope's view does not match its root {root}")


def _view_of(node: Mapping[str, Any]) -> View:
    if node["k"] == "b":
        return {"summary": node["summary"], "branches": dict(node["branches"])}
    value = node["value"]
    kind = kind_of(value)
    if kind == "array":
        kind = f"array of {len(value)} items"
    elif kind == "object":
        kind = f"object with {len(value)} keys"
    return {"summary": f"leaf: {kind}", "branches": {}}
