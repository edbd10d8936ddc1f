"""Reading trees, by handle or by branch names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from halo_format._errors import HaloError, StoreError, UnknownHandle, WrongKind
from halo_format._format.envelope import View, check_envelope
from halo_format._format.nodes import Node, check_alg, decode
from halo_format._format.store import Store, read_bytes, read_node, verified

# A handle, and its children where an envelope's checked view already gives them.
_Root = tuple[str, dict[str, str]]


def walk(handle: str, store: Store, alg: str = "sha256") -> View:
    """A branch's summary and children, verified.

    Raises:
        WrongKind: The node is a leaf.
        UnknownHandle, HashMismatch, HaloError: It is missing, changed or malformed.
        StoreError: The store could not be read.
        ValueError: `alg` is unknown.
    """
    check_alg(alg)
    node = read_node(store, handle)
    if node["k"] == "l":
        raise WrongKind(f"{handle} is a leaf: fetch it")
    return {"summary": node["summary"], "branches": node["branches"]}


def fetch(handle: str, store: Store, alg: str = "sha256") -> Any:
    """A leaf's value, verified.

    Raises:
        WrongKind: The node is a branch.
        UnknownHandle, HashMismatch, HaloError, StoreError, ValueError: As `walk` does.
    """
    check_alg(alg)
    return _value_of(handle, read_node(store, handle))


def fetch_many(refs: Iterable[str], store: Store, alg: str = "sha256") -> dict[str, dict[str, Any]]:
    """For each handle, `{"ok": True, "value": v}` or `{"ok": False, "error": NAME}`.

    Raises:
        ValueError: `alg` is unknown.
    """
    check_alg(alg)
    handles = list(refs)
    try:
        found = dict(zip(handles, read_bytes(store, handles), strict=True))
    except StoreError:
        # Reading them singly keeps the failure to the nodes that it concerns.
        found = {}
    results: dict[str, dict[str, Any]] = {}
    for handle in handles:
        try:
            data = found[handle] if found else read_bytes(store, [handle])[0]
            value = _value_of(handle, decode(verified(handle, data)))
            results[handle] = {"ok": True, "value": value}
        except HaloError as error:
            results[handle] = _failure(error)
    return results


def open_(envelope: Mapping[str, Any], store: Store) -> Navigator:
    """Check an envelope, and return a navigator over its tree.

    Raises:
        HaloError: The envelope is malformed, or of a newer format.
        HashMismatch: Its view is not that of its root.
        UnknownHandle, StoreError: Its root had to be read, and could not be.
        ValueError: Its `alg` is unknown.
    """
    return Navigator(envelope, store)


class Navigator:
    """Reads trees by ref: a handle, or branch names joined by dots, after an optional map id.

    Raises:
        HaloError, ValueError: As `open_` does.
    """

    def __init__(self, primary: Mapping[str, Any], store: Store) -> None:
        self._store = store
        self._sources: dict[str, _Root] = {}
        self._primary = self._open(primary)

    @property
    def root(self) -> str:
        """The root handle of the first envelope."""
        return self._primary[0]

    def register(self, env: Mapping[str, Any]) -> Navigator:
        """Make another envelope's tree reachable under its `source.id`.

        Raises:
            HaloError, ValueError: As `open_` does.
        """
        self._open(env)
        return self

    def resolve(self, ref: str) -> str:
        """The handle that a ref names.

        Raises:
            UnknownHandle: A name is missing.
            WrongKind: The ref steps into a leaf.
            HashMismatch, HaloError, StoreError: A node on the way could not be read.
        """
        if ref.startswith("h:"):
            return ref
        readings: list[tuple[_Root, str | None]] = [
            (self._sources[name], rest) for name, rest in _splits(ref) if name in self._sources
        ]
        # A bare or dotted id yields to the same names in the first tree.
        is_prefixed = "." in ref and ref.partition(".")[0] in self._sources
        if not is_prefixed:
            readings.insert(0, (self._primary, ref))
        outcome = self._first_of(readings)
        if isinstance(outcome, HaloError):
            raise outcome
        return outcome

    def walk(self, ref: str) -> View:
        """A branch's summary and children.

        Raises:
            HaloError: As `resolve` and `halo_format.walk` do.
        """
        return walk(self.resolve(ref), self._store)

    def fetch(self, ref: str) -> Any:
        """A leaf's value.

        Raises:
            HaloError: As `resolve` and `halo_format.fetch` do.
        """
        return fetch(self.resolve(ref), self._store)

    def fetch_many(self, refs: Iterable[str]) -> dict[str, dict[str, Any]]:
        """For each ref, `{"ok": True, "value": v}` or `{"ok": False, "error": NAME}`."""
        results: dict[str, dict[str, Any]] = {ref: {} for ref in refs}
        handles = {}
        for ref in results:
            try:
                handles[ref] = self.resolve(ref)
            except HaloError as error:
                results[ref] = _failure(error)
        fetched = fetch_many(handles.values(), self._store)
        return results | {ref: fetched[handle] for ref, handle in handles.items()}

    def _open(self, envelope: Mapping[str, Any]) -> _Root:
        check_envelope(envelope, self._store)
        root = (envelope["root"], dict(envelope["view"]["branches"]))
        source = envelope.get("source")
        if isinstance(source, Mapping) and source.get("id") is not None:
            self._sources[str(source["id"])] = root
        return root

    def _first_of(self, readings: Iterable[tuple[_Root, str | None]]) -> str | HaloError:
        """Where the first reading that leads anywhere leads, or why the first one does not."""
        dead_ends: list[HaloError] = []
        for (handle, branches), path in readings:
            if path is None:
                return handle
            if not branches:
                node = read_node(self._store, handle)
                if node["k"] == "l":
                    dead_ends.append(WrongKind(f"{handle} is a leaf, so it has no {path!r}"))
                    continue
                branches = node["branches"]
            steps: list[tuple[_Root, str | None]] = [
                ((branches[name], {}), rest) for name, rest in _splits(path) if name in branches
            ]
            missing = UnknownHandle(f"{handle} has no branch {path.partition('.')[0]!r}")
            outcome = self._first_of(steps) if steps else missing
            if isinstance(outcome, str):
                return outcome
            dead_ends.append(outcome)
        return dead_ends[0]


def _splits(path: str) -> Iterator[tuple[str, str | None]]:
    """Each way to take a first name from a path, shortest first, since names may hold dots."""
    for at, character in enumerate(path):
        if character == ".":
            yield path[:at], path[at + 1 :]
    yield path, None


def _value_of(handle: str, node: Node) -> Any:
    if node["k"] == "b":
        raise WrongKind(f"{handle} is a branch: walk it")
    return node["value"]


def _failure(error: HaloError) -> dict[str, Any]:
    return {"ok": False, "error": type(error).__name__}
