"""Changing `[tool.holon.requires]` in `pyproject.toml`, and nothing else in that file."""

from __future__ import annotations

import os
import shlex
import tomllib
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import tomlkit
from tomlkit.exceptions import TOMLKitError

from holon_types.errors import InputError
from holon_types.files import read_text
from holon_types.model.contract import JsonObject
from holon_types.model.dependency import Command, Endpoint, RegistryEntry, Source, settings_of
from holon_types.project.layout import Project

_KEYS = {"endpoint": "url", "path": "server", "imported": "import"}


def edited(project: Project, changes: Mapping[str, Source | None]) -> str:
    """The file's text with these aliases declared, or removed where there is no source."""
    file = project.root / "pyproject.toml"
    text = read_text(file) if file.exists() else ""
    values = {alias: source and _value(source) for alias, source in changes.items()}
    wanted = project.table("tool", "holon", "requires") | values
    try:
        text = _applied(text, values, has_table="requires" in project.settings)
        result = Project(project.root, tomllib.loads(text)).table("tool", "holon", "requires")
    except (TOMLKitError, ValueError):
        result = None
    if result != {alias: value for alias, value in wanted.items() if value}:
        raise InputError(
            "pyproject.toml can't be edited safely; give [tool.holon.requires] a header"
        )
    is_crlf = b"\r\n" in file.read_bytes() if file.exists() else os.linesep == "\r\n"
    return text.replace("\n", "\r\n") if is_crlf else text


def _applied(text: str, values: Mapping[str, Any], *, has_table: bool) -> str:
    if not has_table:
        text = f"{text.rstrip()}\n\n[tool.holon.requires]\n".lstrip("\n")
    document: Any = tomlkit.parse(text)
    for alias, value in values.items():
        requires = document["tool"]["holon"]["requires"]
        if value is None:
            del requires[alias]
        elif isinstance(value, dict):
            requires[alias] = _inline(value)
        else:
            requires[alias] = value
    return tomlkit.dumps(document)


def _inline(members: JsonObject) -> Any:
    table = tomlkit.inline_table()
    table.update({k: _inline(v) if isinstance(v, dict) else v for k, v in members.items()})
    return table


def _value(source: Source) -> str | JsonObject:
    """A `SERVER` string where that says it all, and else a table."""
    table = {_KEYS.get(key, key): value for key, value in settings_of(source).items()}
    if isinstance(source, RegistryEntry):
        if not source.registry:
            raise InputError(f"{source.name}: its registry is unknown; name it by its URL")
        name, version = (quote(table.pop(key), safe="") for key in ("name", "version"))
        url = f"{table.pop('registry')}/v0.1/servers/{name}/versions/{version}"
        table = {"server": url, **table}
    if isinstance(source, Command) and table.keys() <= {"command", "args"}:
        return f"stdio:{shlex.join([source.command, *source.args])}"
    if len(table) == 1:
        return source.endpoint if isinstance(source, Endpoint) else str(table["server"])
    return table
