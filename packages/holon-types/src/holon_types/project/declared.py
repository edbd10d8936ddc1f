"""The dependencies that files declare: `pyproject.toml`, `server.json` and an `mcp.json`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from holon_types import console
from holon_types.contract import JsonObject
from holon_types.dependency import (
    Command,
    Dependency,
    Endpoint,
    RegistryEntry,
    Source,
    checked_alias,
    parse_source,
    relative_folder,
    slug,
    variable_name,
    with_settings,
)
from holon_types.errors import InputError
from holon_types.files import about, read_json
from holon_types.project.layout import Project

_REQUIRES_PATH = ("_meta", "io.modelcontextprotocol.registry/publisher-provided", "sh.holon")
_TABLE_KEYS = ("server", "url", "command", "args", "headers", "env", "cwd", "import")


def project_dependencies(project: Project) -> list[Dependency]:
    """Those of `[tool.holon.requires]`, then those of `server.json`."""
    dependencies = []
    for alias, entry in project.table("tool", "holon", "requires").items():
        with about(f"pyproject.toml: tool.holon.requires.{alias}"):
            dependencies.append(Dependency(checked_alias(alias), _required(entry, project.root)))
    if (file := project.root / "server.json").is_file():
        record = read_json(file)
        with about(file):
            for alias, entry in _object(record, *_REQUIRES_PATH, "requires").items():
                with about(f"requires.{alias}"):
                    dependencies.append(Dependency(checked_alias(alias), _published(entry)))
    return dependencies


def config_dependencies(file: Path, root: Path) -> list[Dependency]:
    """The servers of an editor's or a host's `mcp.json`."""
    config = read_json(file)
    dependencies = []
    with about(file):
        servers = (
            _object(config, "mcpServers")
            or _object(config, "servers")
            or _object(config, "mcp", "servers")
        )
        if not servers:
            raise InputError('no servers under "mcpServers" or "servers"')
        for name in servers:
            entry = _with_plain_variables(_object(servers, name))
            if entry.get("disabled") is True or entry.get("enabled") is False:
                continue
            if entry.get("type") == "sse":
                console.warn(f"{name}: left out, since the old HTTP+SSE transport is not supported")
                continue
            with about(name):
                alias = (
                    name if re.fullmatch(r"\w[\w-]*", name) else checked_alias(slug(name) or name)
                )
                dependencies.append(Dependency(alias, _connection(entry, root)))
    return dependencies


def _required(entry: object, root: Path) -> Source:
    if isinstance(entry, str):
        return parse_source(entry, root, root)
    if not isinstance(entry, dict):
        raise InputError("must be a string or a table")
    if unknown := [key for key in entry if key not in _TABLE_KEYS]:
        raise InputError(f"unknown key {unknown[0]!r}; the keys are {', '.join(_TABLE_KEYS)}")
    if len(entry.keys() & {"server", "url", "command"}) != 1:
        raise InputError('needs exactly one of "server", "url" and "command"')
    if "args" in entry and "command" not in entry:
        raise InputError('"args" goes with "command"')
    if "command" in entry:
        source: Source = Command(_string(entry, "command"), _words(entry, "args"))
    else:
        source = parse_source(_string(entry, "url" if "url" in entry else "server"), root, root)
    settings: JsonObject = {key: _strings(entry, key) for key in ("headers", "env") if key in entry}
    if "cwd" in entry:
        settings["cwd"] = relative_folder(root / _string(entry, "cwd"), root)
    if "import" in entry:
        if not isinstance(entry["import"], bool):
            raise InputError('"import" must be true or false')
        settings["imported"] = entry["import"]
    return with_settings(source, **settings)


def _published(entry: object) -> Source:
    if not isinstance(entry, dict):
        raise InputError('must be an object with "name" and "version"')
    registry = _string(entry, "registry") if "registry" in entry else ""
    return RegistryEntry(_string(entry, "name"), _string(entry, "version"), registry)


def _connection(entry: JsonObject, root: Path) -> Source:
    for key in ("url", "serverUrl", "httpUrl"):
        if key in entry:
            return Endpoint(_string(entry, key), _strings(entry, "headers"))
    if "command" not in entry:
        raise InputError('needs a "url" or a "command"')
    cwd = _string(entry, "cwd") if entry.get("cwd") else ""
    cwd = cwd if "${" in cwd else relative_folder(root / cwd, root)
    return Command(_string(entry, "command"), _words(entry, "args"), _strings(entry, "env"), cwd)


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


def _object(value: object, *keys: str) -> JsonObject:
    if not isinstance(value, dict):
        raise InputError("must hold a JSON object")
    for key in keys:
        if not isinstance(value := value.get(key) or {}, dict):
            raise InputError(f'"{key}" must be an object')
    return value


def _string(entry: JsonObject, key: str) -> str:
    if not isinstance(value := entry.get(key), str) or not value.strip():
        raise InputError(f'"{key}" must be a string')
    return value.strip()


def _words(entry: JsonObject, key: str) -> list[str]:
    if not isinstance(words := entry.get(key) or [], list):
        raise InputError(f'"{key}" must be a list of strings')
    return [_word(word, f"{key}[{index}]") for index, word in enumerate(words)]


def _strings(entry: JsonObject, key: str) -> dict[str, str]:
    return {name: _word(value, f"{key}.{name}") for name, value in _object(entry, key).items()}


def _word(value: object, where: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float):
        raise InputError(f'"{where}" must be a string')
    return str(value)
