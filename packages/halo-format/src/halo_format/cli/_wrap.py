"""`halo wrap` and `unwrap`."""

import contextlib
import difflib
import itertools
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from halo_format import HaloError
from halo_format.cli import _entries
from halo_format.cli._config_file import ConfigFile
from halo_format.cli._entries import (
    SHARING_FLAGS,
    TYPE_KEYS,
    URL_KEYS,
    CannotWrap,
    Flags,
    Launch,
    flag,
)
from halo_format.cli._json_text import JsonText
from halo_format.cli._output import counted, in_units, note, one_line, say
from halo_format.cli._place import SHARED_SESSION, default_store, shared_location, shared_store
from halo_format.cli._program import halo_command
from halo_format.cli._server import require_extra
from halo_format.cli._upkeep import Retention

# Where Claude, Cursor, Windsurf and Gemini; VS Code; and Zed keep their servers.
_TABLES = (["mcpServers"], ["servers"], ["mcp", "servers"], ["mcp.servers"], ["context_servers"])
# Where uvx and `pipx run` keep a program that is not installed.
_CACHES = {".cache", "archive-v0", "environments-v2"}
_NOT_JSON = (".toml", ".yaml", ".yml")


class _Table:
    """An object of servers by name, and what was done to it."""

    def __init__(self, config: JsonText, path: list[str]) -> None:
        self.changes: list[str] = []
        self._config, self.path = config, path

    @property
    def entries(self) -> dict[str, Any]:
        return dict(_at(self._config.value, self.path) or {})

    def launches(self, verb: str) -> dict[str, Launch]:
        found = {name: Launch.of(entry) for name, entry in self.entries.items()}
        return {name: each for name, each in found.items() if each and each.verb == verb}

    def wrapped(self) -> dict[str, Launch]:
        return {name: each for name, each in self.launches("proxy").items() if each.is_wrapped}

    def label(self, name: str) -> str:
        project = f" (in {one_line(self.path[1])})" if self.path[:1] == ["projects"] else ""
        return one_line(name) + project

    @contextlib.contextmanager
    def editing(self, name: str, done: str) -> Iterator[JsonText]:
        """All of an edit to an entry is kept, or none."""
        before = JsonText(self._config.source([*self.path, name]))
        entry = JsonText(before.text)
        try:
            yield entry
            if entry.comments() != before.comments():
                raise CannotWrap("a comment in it would be lost")
        except CannotWrap as reason:
            note(f"left {self.label(name)} alone, since {reason}")
        else:
            if entry.value != before.value:
                self._config.replace([*self.path, name], entry.text)
                self.changes.append(f"{done} {self.label(name)}")

    def add(self, name: str, entry: dict[str, Any]) -> None:
        self._config.add([*self.path, name], entry)
        self.changes.append(f"added {self.label(name)}, the server that has halo_fetch")

    def remove(self, name: str) -> None:
        self._config.remove([*self.path, name])
        self.changes.append(f"removed {self.label(name)}, the server that had halo_fetch")


def wrap(options: Namespace) -> int:
    """Put every server in a host's mcp.json behind Halo."""
    require_extra()
    file, tables = _opened(options.config)
    sharing = _sharing(options, tables)
    for table in tables:
        _wrap_table(table, sharing, _thresholds(options))
    wrapped = [launch for table in tables for launch in table.wrapped().values()]
    settings = Launch([], "serve", sharing)
    [*_, store] = settings.values("--store")
    if wrapped and not options.dry_run and "${" not in store:
        # Better to hear now that it cannot be opened than to find it in a host's log.
        shared_store(store).close()
    unchanged = "its servers are wrapped already" if wrapped else "it has no server to wrap"
    is_changed = _finish(options, file, tables, unchanged)
    if wrapped:
        say(_about_keeping(settings))
    if is_changed and any(launch.was.keys() & URL_KEYS for launch in wrapped):
        say("If a server at a URL wants you to sign in, its proxy opens the browser, once.")
    if is_changed and _CACHES.intersection(Path(halo_command()[0]).parts):
        note("this `halo` is in a cache, and the servers will stop with it: install it, and rerun")
    return 0


def unwrap(options: Namespace) -> int:
    """Undo `wrap`. Stored results are left alone."""
    file, tables = _opened(options.config)
    for table in tables:
        for name, launch in table.wrapped().items():
            with table.editing(name, "unwrapped") as entry:
                _entries.unwrap(entry, launch)
        for name, launch in table.launches("serve").items():
            if "absent" in launch.was and not table.wrapped():
                table.remove(name)
    _finish(options, file, tables, "it has no wrapped server")
    return 0


def _wrap_table(table: _Table, sharing: Flags, thresholds: Flags) -> None:
    serving, wrapped = table.launches("serve"), table.wrapped()
    for name in table.entries:
        if name not in serving:
            with table.editing(name, "updated" if name in wrapped else "wrapped") as entry:
                _entries.wrap(entry, name, sharing | thresholds)
    if not (wrapped := table.wrapped()):
        return
    for name, launch in serving.items():
        with table.editing(name, "updated") as entry:
            _entries.relaunch(entry, launch, sharing)
    if not serving:
        launch = Launch(halo_command(), "serve", sharing | flag("--was", "absent"))
        # A host that demands `type` or `transport` of the others demands it of this one.
        siblings = [table.entries[name] for name in wrapped]
        kind = {key: each[key] for key in TYPE_KEYS for each in siblings if key in each}
        names = itertools.chain(["halo"], (f"halo-{n}" for n in itertools.count(2)))
        name = next(name for name in names if name not in table.entries)
        table.add(name, {**kind, "command": launch.program[0], "args": launch.args})


def _opened(path: str) -> tuple[ConfigFile, list[_Table]]:
    if Path(path).suffix.lower() in _NOT_JSON:
        raise HaloError(f"only JSON can be edited: in {path}, add `halo proxy` by hand")
    file = ConfigFile(path)
    config = file.json.value
    # Claude Code's ~/.claude.json also has a table for each project.
    projects = [["projects", name, "mcpServers"] for name in _at(config, ["projects"]) or ()]
    paths = [each for each in (*_TABLES, *projects) if _at(config, each) is not None]
    is_bare = any(
        _at(config, [name]) and _is_server(config[name]) for name in _at(config, []) or ()
    )
    if not (paths or is_bare):
        raise HaloError(f"{path} lists no servers: expected an object `mcpServers` or `servers`")
    return file, [_Table(file.json, each) for each in paths or [[]]]


def _at(value: Any, path: list[str]) -> dict[str, Any] | None:
    """The object at a path, if there is one."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else None


def _is_server(entry: dict[str, Any]) -> bool:
    return any(key in entry for key in ("command", *URL_KEYS))


def _sharing(options: Namespace, tables: list[_Table]) -> Flags:
    """The flags on which proxies and `halo serve` must agree: as given, or else as they are.

    The store is always named, since a host may give each server another environment.
    """
    known = [each for table in tables for each in table.wrapped().values()]
    known += [each for table in tables for each in table.launches("serve").values()]
    kept = (*SHARING_FLAGS, "--by-reference")
    flags = {name: known[-1].flags[name] for name in kept if known and name in known[-1].flags}
    if options.store or "--store" not in flags:
        flags = {"--store": [], **flags} | flag("--store", shared_location(options.store))
    if options.by_reference:
        flags["--by-reference"] = ["--by-reference"]
    flags |= flag("--session", options.session)
    return flags | flag("--keep-days", options.keep_days) | flag("--keep-bytes", options.keep_bytes)


def _thresholds(options: Namespace) -> Flags:
    sizes = flag("--threshold", options.threshold) | flag(
        "--text-threshold", options.text_threshold
    )
    return sizes | flag("--exclude", *options.exclude)


def _about_keeping(settings: Launch) -> str:
    def last(name: str, default: object) -> str:
        return [str(default), *settings.values(name)][-1]

    days, size = last("--keep-days", Retention.days), last("--keep-bytes", Retention.max_bytes)
    store = last("--store", "").rpartition("@")[2].partition("?")[0] or "the store"
    stats = "halo stats" if store == str(default_store()) else "halo stats --store STORE"
    size = in_units(int(size)) if size.isdecimal() else size
    return (
        f"Results are kept for {days} day{'' if days == '1' else 's'} and up to {size},"
        f" in the session {last('--session', SHARED_SESSION)!r} of {store}."
        f"\n`{stats}` shows what Halo saves, and `halo unwrap` undoes this."
    )


def _without_secrets(text: str, tables: list[_Table]) -> str:
    """The text with the values of its servers' `env` and `headers` hidden."""
    config = JsonText(text)
    for table in tables:
        for name in _at(config.value, table.path) or ():
            entry = JsonText(before := config.source([*table.path, name]))
            for key in ("env", "headers"):
                for inner in _at(entry.value, [key]) or ():
                    entry.replace([key, inner], '"..."')
            if entry.text != before:
                config.replace([*table.path, name], entry.text)
    return config.text


def _finish(options: Namespace, file: ConfigFile, tables: list[_Table], unchanged: str) -> bool:
    """Save the file or show the difference, and say what changed; whether anything did."""
    changes = [change for table in tables for change in table.changes]
    if not changes:
        say(f"Nothing to change in {file.path}: {unchanged}.")
        return False
    summary = "".join(f"\n  {change}" for change in changes)
    if options.dry_run:
        old, new = (
            _without_secrets(text, tables).splitlines() for text in (file.original, file.json.text)
        )
        say("\n".join(difflib.unified_diff(old, new, str(file.path), str(file.path), lineterm="")))
        say(f"\nDry run: nothing was written. {counted(len(changes), 'change')} to make:{summary}")
    else:
        file.save()
        say(f"Changed {file.path}:{summary}\nRestart the host to use it.")
    return True
