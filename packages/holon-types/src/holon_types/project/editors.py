"""The servers that an editor's or a host's `mcp.json` declares."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from holon_types import console
from holon_types.contract import JsonObject
from holon_types.dependency import (
    Command,
    Endpoint,
    Requirement,
    Source,
    checked_alias,
    relative_folder,
    slug,
    variable_name,
)
from holon_types.errors import InputError
from holon_types.files import about, read_json
from holon_types.project.fields import object_at, string_at, strings_at, words_at


def config_dependencies(file: Path, root: Path) -> list[Requirement]:
    """The servers of an editor's or a host's `mcp.json`."""
    config = read_json(file)
    dependencies = []
    with about(file):
        servers = (
            object_at(config, "mcpServers")
            or object_at(config, "servers")
            or object_at(config, "mcp", "servers")
        )
        if not servers:
            raise InputError('no servers under "mcpServers" or "servers"')
        for name in servers:
            entry = _with_plain_variables(object_at(servers, name))
            if entry.get("disabled") is True or entry.get("enabled") is False:
                continue
            if entry.get("type") == "sse":
                console.warn(f"{name}: left out, since the old HTTP+SSE transport is not supported")
                continue
            with about(name):
                alias = (
                    name if re.fullmatch(r"\w[\w-]*", name) else checked_alias(slug(name) or name)
                )
                dependencies.append(Requirement(alias, _connection(entry, root)))
    return dependencies


def _connection(entry: JsonObject, root: Path) -> Source:
    for key in ("url", "serverUrl", "httpUrl"):
        if key in entry:
            return Endpoint(string_at(entry, key), strings_at(entry, "headers"))
    if "command" not in entry:
        raise InputError('needs a "url" or a "command"')
    cwd = string_at(entry, "cwd") if entry.get("cwd") else ""
    cwd = cwd if "${" in cwd else relative_folder(root / cwd, root)
    return Command(
        string_at(entry, "command"), words_at(entry, "args"), strings_at(entry, "env"), cwd
    )


def _with_plain_variables(value: Any) -> Any:
    """Editors' `${env:NAME}`, `${input:name}` and `${workspaceFolder}` as we spell them."""
    if isinstance(value, dict):
        return {key: _with_plain_variables(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_plain_variables(item) for item in value]
    if not isinstance(value, str):
        return value
    value = re.sub(r"\$\{env:(\w+)\}", r"${\1}", value).replace("${userHome}", "${HOME}")
    value = re.sub(r"\$\{input:([^}]+)\}", lambda found: f"${{{variable_name(found[1])}}}", value)
    return value.replace("${workspaceFolder}", ".")
