"""`holon.lock`: each dependency's source and contract, as last seen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from holon_types.contract import Contract, JsonObject
from holon_types.dependency import SOURCES, Source, checked_alias, settings_of
from holon_types.errors import InputError
from holon_types.files import about, check_version, json_text, read_json

VERSION = 1


@dataclass(frozen=True)
class Entry:
    source: Source
    contract: Contract | None
    """None for a server that has never been reached."""
    binding: JsonObject | None = None
    release: str | None = None
    """The version that the registry gave, which `latest` doesn't tell."""


@dataclass(frozen=True)
class Lock:
    entries: Mapping[str, Entry]
    call_style: str | None = None
    """Kept here when it came from the command line, so that a bare `check` follows it."""

    @classmethod
    def read(cls, path: Path) -> Lock:
        if not path.exists():
            return cls({})
        document = read_json(path)
        with about(path):
            if not isinstance(document, dict):
                raise InputError("not a lock file; restore it, or delete it and generate again")
            check_version(document, VERSION)
            if not isinstance(document.get("dependencies"), dict):
                raise InputError('"dependencies" must be an object')
            entries = {}
            for alias, entry in document["dependencies"].items():
                with about(alias):
                    entries[checked_alias(alias)] = _read_entry(entry)
        return cls(entries, document.get("callStyle"))

    def text(self) -> str:
        entries = {alias: _entry_json(entry) for alias, entry in self.entries.items()}
        style = {"callStyle": self.call_style} if self.call_style else {}
        return json_text({"version": VERSION, "dependencies": entries, **style})


def _entry_json(entry: Entry) -> JsonObject:
    members: JsonObject = {"source": {"kind": entry.source.kind, **settings_of(entry.source)}}
    if entry.binding:
        members["binding"] = entry.binding
    if entry.release:
        members["release"] = entry.release
    return members | (entry.contract.to_json() if entry.contract else {})


def _read_entry(entry: object) -> Entry:
    if not isinstance(entry, dict) or not isinstance(source := entry.get("source"), dict):
        raise InputError('must be an object with a "source"')
    body, binding = entry.get("contract"), entry.get("binding")
    if not isinstance(body, dict | None) or not isinstance(binding, dict | None):
        raise InputError('"contract" and "binding" must be objects')
    contract = None if body is None else Contract.from_json(body, entry.get("identity"))
    return Entry(_read_source(source), contract, binding, entry.get("release"))


def _read_source(source: JsonObject) -> Source:
    for kind in SOURCES:
        if kind.kind == source.get("kind"):
            try:
                return TypeAdapter(kind).validate_python(source)
            except ValidationError as error:
                problem = error.errors()[0]
                raise InputError(f"source.{problem['loc'][0]}: {problem['msg']}") from error
    raise InputError(f"unknown kind of source {source.get('kind')!r}; upgrade holon-types")
