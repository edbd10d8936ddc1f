"""`halo-claude install` and `uninstall`. Each gives the lines to print, or raises `HaloError`."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from halo_format import HaloError
from halo_format.cli import (
    SHARED_SESSION,
    default_store,
    halo_command,
    shared_location,
    shared_store,
)
from halo_format_claude._command._files import Installation, Settings
from halo_format_claude._events._encoder import (
    FETCH,
    PLUGIN_FOLDER,
    SECONDS_TO_ENCODE,
    SERVER,
    forbids_fetch,
    is_excluded,
    matcher,
    may_match,
)
from halo_format_claude._events._outputs import BUILT_IN
from halo_format_claude._scopes import Scope

_OUR_HOOK = re.compile(r"(^|[/\\])halo-claude(\.exe)?'? hook( |$)", re.IGNORECASE)
_EVENTS = ("PostToolUse", "PostToolUseFailure")
_ENTRY = ("mcpServers", SERVER)
# `halo unwrap` removes a fetch server that has these arguments, and leaves any other.
_OWNED_BY_WRAP = ["--was", "absent"]


@dataclass(frozen=True)
class HookSettings:
    store: str | None
    threshold: int | None
    text_threshold: int | None
    exclude: Sequence[str]


def install(scope: Scope, hook: HookSettings, *, dry_run: bool) -> list[str]:
    files = Installation(scope)
    settings, skill_file = files.settings, scope.skill / "SKILL.md"
    if skill_file.exists() and not files.exists:
        raise HaloError(f"{scope.skill} holds a Skill that Halo did not install: move it away")
    in_force = [settings, *(Settings(path, []) for path in scope.other_settings)]
    for each in in_force:
        if forbids_fetch([str(rule) for rule in each.get(["permissions", "deny"], list)]):
            raise HaloError(f"{each.file.path} denies {FETCH}, so Claude could not read a map")
    theirs = [pattern for each in in_force for pattern in _their_matchers(each)]

    store, session = _add_server(files.servers, hook.store)
    if not dry_run and store != str(default_store()) and "${" not in store:
        # Better to hear now that it cannot be opened than after each tool call.
        shared_store(store).close()
    _add_hooks(settings, _hook_command(hook, store, session), hook.exclude, theirs)
    settings.include(["permissions", "allow"], FETCH)
    if scope.is_project:
        settings.include(["enabledMcpjsonServers"], SERVER)
    skill = (PLUGIN_FOLDER / "skills" / "halo" / "SKILL.md").read_bytes()

    changes = {
        f"{settings.file.path}: the hook, and permission for {FETCH}": settings.is_changed,
        f"{scope.servers}: the MCP server {SERVER}": files.servers.is_changed,
        f"{skill_file}: the Skill": not skill_file.exists() or skill_file.read_bytes() != skill,
    }
    stats = f"To see what Halo saves, run: {_halo_line(store, 'stats')}"
    if not any(changes.values()):
        return ["Halo is installed already, with these settings.", stats]
    if not dry_run:
        files.save(skill)
    lines = _report("Would write" if dry_run else "Wrote", changes)
    where = store if os.path.isabs(store) else "the store"
    lines.append(f"Large results are kept in {where} for 7 days, up to 1 GB in all.")
    if scope.is_project:
        lines.append(
            f"The server {SERVER} names paths on this machine, so keep it out of your commits."
        )
    tools = [tool for tool in BUILT_IN if not is_excluded(tool, hook.exclude)]
    if any("mcp" in each or may_match(each, tool) for each in theirs for tool in tools):
        lines.append(
            "Hooks of your own run beside Halo's, and don't filter what it stores. If one rewrites"
            " a tool's output, install again with --exclude for that tool."
        )
    return lines if dry_run else [*lines, stats, "Restart Claude Code to begin."]


def uninstall(scope: Scope, *, dry_run: bool) -> list[str]:
    files = Installation(scope)
    store, session = _place(_args(files.servers.get(["mcpServers"], dict).get(SERVER)))
    _remove_hooks(files.settings)
    _remove_server(files.servers)
    files.settings.take_back()
    files.servers.take_back()
    changes = {
        str(files.settings.file.path): files.settings.is_changed,
        str(scope.servers): files.servers.is_changed,
        str(scope.skill): files.exists,
    }
    if not any(changes.values()):
        if scope.is_project:
            return ["Halo is not installed in this project."]
        return ["Halo is not installed for this user. For a project, give --project."]
    if not dry_run:
        files.delete()
    lines = _report("Would take Halo out of" if dry_run else "Took Halo out of", changes)
    drop = _halo_line(store, "drop", "--all", "--session", session or SHARED_SESSION)
    return [*lines, f"Stored results stay until you run: {drop}; {_halo_line(store, 'gc')}"]


def _halo_line(store: str, *words: str) -> str:
    """A `halo` command for the user's shell. Installing us as a tool puts no `halo` on the PATH."""
    program = halo_command()
    if (on_path := shutil.which("halo")) and os.path.samefile(on_path, program[0]):
        program = ["halo"]
    line = shlex.join([*program, *words])
    if store == (os.environ.get("HALO_STORE") or str(default_store())):
        return line
    if "${" in store:
        return f'{line} --store "{store}"'
    # A URL may hold a password.
    return f"{line} --store {shlex.quote(store) if os.path.isabs(store) else 'URL'}"


def _report(verb: str, changes: dict[str, bool]) -> list[str]:
    return [f"{verb} {what}" for what, is_changed in changes.items() if is_changed]


def _add_server(servers: Settings, chosen_store: str | None) -> tuple[str, str | None]:
    """The store and session that the fetch server reads. One that is there already is shared."""
    store = shared_location(chosen_store)
    command, *start = halo_command()
    ours = {"command": command, "args": [*start, "serve", "--store", store]}
    servers.put(_ENTRY, ours)
    args = _args(servers.get(_ENTRY, dict))
    if "serve" not in args:
        raise HaloError(
            f"{servers.file.path} has a server named {SERVER} that is not Halo's: rename it"
        )
    if _option(args, "--was") == _OWNED_BY_WRAP[1]:
        at = args.index("--was")
        servers.json.remove([*_ENTRY, "args", at + 1])
        servers.json.remove([*_ENTRY, "args", at])
        servers.claim(_ENTRY)
    elif list(_ENTRY) in servers.added and not _has_proxies(servers):
        # Ours alone, so it follows a new --store, or a `halo` that has moved.
        if servers.get(_ENTRY, dict) != ours:
            servers.json.remove(_ENTRY)
            servers.put(_ENTRY, ours)
        return store, None
    shared, session = _place(args)
    if chosen_store and shared != store:
        raise HaloError(
            f"the server {SERVER} in {servers.file.path} reads another store: omit --store"
        )
    return shared, session


def _place(args: list[str]) -> tuple[str, str | None]:
    """The store and session that a fetch server with these arguments reads."""
    return _option(args, "--store") or str(default_store()), _option(args, "--session")


def _remove_server(servers: Settings) -> None:
    if list(_ENTRY) not in servers.added or "serve" not in _args(servers.get(_ENTRY, dict)):
        return
    if not _has_proxies(servers):
        servers.json.remove(_ENTRY)
        return
    for word in _OWNED_BY_WRAP:
        servers.append([*_ENTRY, "args"], word)


def _has_proxies(servers: Settings) -> bool:
    """Whether `halo wrap` has put any server of this file behind the same fetch server."""
    projects = servers.get(["projects"], dict).values()
    tables = [
        each.get("mcpServers") for each in (servers.json.value, *projects) if isinstance(each, dict)
    ]
    entries = [entry for table in tables if isinstance(table, dict) for entry in table.values()]
    return any({"proxy", "--shared"} <= set(_args(entry)) for entry in entries)


def _args(entry: Any) -> list[str]:
    args = entry.get("args") if isinstance(entry, dict) else None
    return [str(word) for word in args] if isinstance(args, list) else []


def _option(args: list[str], name: str) -> str | None:
    for word, following in zip(args, [*args[1:], None], strict=False):
        if word == name or word.startswith(f"{name}="):
            return word.partition("=")[2] or following
    return None


def _hook_command(hook: HookSettings, store: str, session: str | None) -> str:
    # A link such as ~/.local/bin/halo-claude is left unresolved, since it outlasts an upgrade.
    started_as = Path(os.path.abspath(sys.argv[0]))
    folder = (
        started_as.parent if started_as.stem == "halo-claude" else sysconfig.get_path("scripts")
    )
    if (program := shutil.which(os.path.join(folder, "halo-claude"))) is None:
        raise HaloError(f"cannot find the halo-claude program in {folder}")
    options = [
        ("store", store),
        ("session", session),
        ("threshold", hook.threshold),
        ("text-threshold", hook.text_threshold),
        *(("exclude", pattern) for pattern in hook.exclude),
    ]
    return shlex.join([program, "hook", *(f"--{k}={v}" for k, v in options if v is not None)])


def _their_matchers(settings: Settings) -> list[str]:
    """The tools after which the user's own hooks run."""
    return [
        str(group.get("matcher") or "")
        for event, _, group, ours in _groups(settings)
        if event == "PostToolUse" and len(ours) < len(group["hooks"])
    ]


def _add_hooks(settings: Settings, command: str, exclude: Sequence[str], theirs: list[str]) -> None:
    patterns = {"PostToolUse": matcher(exclude)}
    # No hook sees a refused read, so Halo must not carry it past one that filters reads.
    if not is_excluded("Read", exclude) and not any(may_match(each, "Read") for each in theirs):
        patterns["PostToolUseFailure"] = "Read"
    hooks = [{"type": "command", "command": command, "timeout": SECONDS_TO_ENCODE}]
    wanted = [(event, {"matcher": tools, "hooks": hooks}) for event, tools in patterns.items()]
    if wanted != [(event, group) for event, _, group, ours in _groups(settings) if ours]:
        _remove_hooks(settings)
        for event, group in wanted:
            settings.append(["hooks", event], group)


def _remove_hooks(settings: Settings) -> None:
    for event, at, group, ours in reversed(list(_groups(settings))):
        if ours and len(ours) == len(group["hooks"]):
            settings.json.remove(["hooks", event, at])
        else:
            for index in reversed(ours):
                settings.json.remove(["hooks", event, at, "hooks", index])


def _groups(settings: Settings) -> Iterator[tuple[str, int, dict[str, Any], list[int]]]:
    """Each group of hooks: its event, its index, itself, and the indexes of Halo's hooks in it."""
    for event in _EVENTS:
        for at, group in enumerate(settings.get(["hooks", event], list)):
            if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                ours = [index for index, hook in enumerate(group["hooks"]) if _is_ours(hook)]
                yield event, at, group, ours


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and _OUR_HOOK.search(str(hook.get("command"))) is not None
