"""The servers in an editor's or a host's `mcp.json`, as that program would start them."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from holon_types import console
from holon_types.contract import JsonObject
from holon_types.dependency import (
    Command,
    Endpoint,
    Requirement,
    checked_alias,
    relative_folder,
    slug,
)
from holon_types.errors import InputError
from holon_types.files import about, read_json, shown
from holon_types.project.editor_variables import Variables
from holon_types.project.fields import object_at, string_at, strings_at, words_at

_SERVERS_AT = (("mcpServers",), ("servers",), ("mcp", "servers"), ("context_servers",), ("mcp",))
_SETTINGS_FOLDERS = (".vscode", ".cursor", ".gemini", ".qwen", ".roo", ".kiro", ".zed", ".amazonq")
_PLAIN_NAME = re.compile(r"\w[\w-]*")
_URL_KEYS = ("httpUrl", "url", "serverUrl")
# We can't act on these, and the server may answer differently without them.
_NOT_APPLIED = (
    "auth",
    "oauth",
    "authProviderType",
    "headersHelper",
    "includeTools",
    "excludeTools",
)


def config_dependencies(file: Path, root: Path, *, strict: bool = False) -> list[Requirement]:
    """The servers that the file turns on. One that can't be read is left out, with a warning.

    Raises:
        InputError: No server is left, or one can't be read and `strict` is set.
    """
    content = read_json(file)
    found: dict[str, Requirement] = {}
    problems = []
    with about(file):
        config = _Config.of(Path(os.path.abspath(file)), object_at(content), root)
        for name in sorted(config.servers, key=lambda name: not _PLAIN_NAME.fullmatch(name)):
            try:
                with about(name):
                    source = config.source(name, object_at(config.servers[name]))
                    alias = _alias(name, found)
                    found[alias] = Requirement(alias, source, is_optional=True)
            except InputError as error:
                problems.append(str(error))
        if (strict and problems) or not found:
            raise InputError("; ".join(problems) or "all of its servers are turned off")
    for problem in problems:
        console.warn(f"{shown(file)}: {problem}; this server is left out")
    return list(found.values())


@dataclass(frozen=True)
class _Config:
    servers: JsonObject
    """Those that are turned on."""
    variables: Variables
    root: Path
    expands_home: bool
    """Whether `~` in an argument is the home folder, as in VS Code."""

    @classmethod
    def of(cls, file: Path, content: JsonObject, root: Path) -> _Config:
        # Claude Code keeps each project's own servers in the user's file.
        local = object_at(content, "projects", root.as_posix()) if file.stem == ".claude" else {}
        servers = next(filter(None, (object_at(content, *keys) for keys in _SERVERS_AT)), {})
        if not (servers := servers | object_at(local, "mcpServers")):
            raise InputError('no servers under "mcpServers" or "servers"')
        off = _turned_off(file, content, servers) | set(words_at(local, "disabledMcpServers"))
        variables = Variables(
            _workspace(file, root),
            file.parent,
            _input_defaults(content),
            takes_bare_names=_is_geminis(file, content, servers),
        )
        is_vs_codes = "servers" in content or "servers" in object_at(content, "mcp")
        on = {name: entry for name, entry in servers.items() if name not in off}
        return cls(on, variables, root, expands_home=is_vs_codes)

    def source(self, name: str, entry: JsonObject) -> Endpoint | Command:
        entry = _in_the_usual_form(entry)
        url_key = next((key for key in _URL_KEYS if key in entry), None)
        if "command" in entry and (url_key is None or entry.get("type") == "stdio"):
            source: Endpoint | Command = self._command(entry)
        elif url_key:
            source = self._endpoint(string_at(entry, url_key), entry)
        else:
            raise InputError('needs a "url" or a "command"')
        for key in _NOT_APPLIED:
            if entry.get(key):
                console.warn(f'{name}: "{key}" is not applied')
        for key, value in (source.env if isinstance(source, Command) else source.headers).items():
            if re.fullmatch(r"(\w+ )?\$[A-Z]+(_[A-Z0-9]+)*", value):
                console.warn(f"{name}: {key} is sent as text; for a variable, write ${{NAME}}")
        return source

    def _endpoint(self, url: str, entry: JsonObject) -> Endpoint:
        url = self.variables.text(url)
        if not url.lower().startswith(("http://", "https://", "${")):
            raise InputError("its URL must start with http:// or https://")
        return Endpoint(url, _settings(entry, "headers", self.variables))

    def _command(self, entry: JsonObject) -> Command:
        cwd = self._path(string_at(entry, "cwd") if "cwd" in entry else ".")
        args = words_at(entry, "args")
        # Paths are absolute where we can't tell what they would be relative to. `uv --directory`
        # moves to another folder before the server reads its arguments.
        moves = any(arg.partition("=")[0] == "--directory" for arg in args)
        variables = replace(self.variables, start=None if "${" in cwd else self.root / cwd)
        if moves and str([args, entry.get("env")]).count("${workspace") > 1:
            variables = replace(variables, start=None)
        env = _settings(entry, "env", variables)
        variables = replace(variables, server_env=env)
        return Command(
            variables.path(string_at(entry, "command")),
            list(map(variables.path if self.expands_home else variables.text, args)),
            env,
            cwd,
            self._path(string_at(entry, "envFile")) if "envFile" in entry else "",
        )

    def _path(self, text: str) -> str:
        """A path that starts at the workspace, as one that starts at the project's root."""
        path = replace(self.variables, start=self.root).path(text)
        if path.startswith("${"):
            return path
        start = self.root if text.startswith("${") else self.variables.workspace
        return relative_folder(start / path, self.root)


def _in_the_usual_form(entry: JsonObject) -> JsonObject:
    match entry.get("command"):
        case [program, *args]:  # OpenCode.
            entry = entry | {"command": program, "args": args, "env": entry.get("environment")}
        case {"path": program}:  # Zed, in its earlier releases.
            entry = {**entry, **entry["command"], "command": program}
    return {key: value for key, value in entry.items() if value not in (None, "")}


def _workspace(file: Path, root: Path) -> Path:
    """The folder that the editor has open: the one that the file is for, else the project."""
    if file.name == ".mcp.json":
        return file.parent
    if file.parent.name in _SETTINGS_FOLDERS and file.parent.parent != Path.home():
        return file.parent.parent
    return root


def _is_geminis(file: Path, content: JsonObject, servers: JsonObject) -> bool:
    keys = {key for entry in servers.values() if isinstance(entry, dict) for key in entry}
    return (
        (file.name in ("settings.json", "gemini-extension.json") and "mcpServers" in content)
        or file.parent.name == ".gemini"
        or not keys.isdisjoint({"httpUrl", "trust", "includeTools", "excludeTools"})
        or not object_at(content, "mcp").keys().isdisjoint({"allowed", "excluded"})
    )


def _turned_off(file: Path, content: JsonObject, servers: JsonObject) -> set[str]:
    """The servers that their own entries, Gemini CLI's lists or Claude Code's settings turn off."""
    lists = object_at(content, "mcp")
    off = {*words_at(lists, "excluded"), *words_at(content, "excludeMCPServers")}
    if allowed := words_at(lists, "allowed") or words_at(content, "allowMCPServers"):
        off |= servers.keys() - allowed
    switches = _neighbour(file, "mcp-server-enablement.json")
    for name, entry in servers.items():
        for state in (entry, switches.get(name.lower())):
            match state:
                case {"disabled": True} | {"enabled": False}:
                    off.add(name)
    for name in ("settings.json", "settings.local.json") if file.name == ".mcp.json" else ():
        off.update(words_at(_neighbour(file, f".claude/{name}"), "disabledMcpjsonServers"))
    return off


def _neighbour(file: Path, name: str) -> JsonObject:
    path = file.parent / name
    return object_at(read_json(path)) if path.is_file() else {}


def _input_defaults(content: JsonObject) -> dict[str, str]:
    inputs = content.get("inputs") or object_at(content, "mcp").get("inputs")
    defaults = {}
    for input_ in inputs if isinstance(inputs, list) else ():
        match input_:
            case {"id": str(name), "default": str() | int() | float()}:
                [defaults[name]] = words_at({"default": [input_["default"]]}, "default")
    return defaults


def _settings(entry: JsonObject, key: str, variables: Variables) -> dict[str, str]:
    """The entry's `env` or `headers`. A null stands for one that is not set."""
    given = {name: value for name, value in object_at(entry, key).items() if value is not None}
    return {name: variables.text(value) for name, value in strings_at({key: given}, key).items()}


def _alias(name: str, others: Iterable[str]) -> str:
    """The name if it can be an alias, numbered if another would share its `<ALIAS>_MCP_URL`."""
    taken = {other.upper().replace("_", "-") for other in others}
    stem = name if _PLAIN_NAME.fullmatch(name) else checked_alias(slug(name) or name)
    aliases = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(a for a in aliases if a.upper().replace("_", "-") not in taken)
