"""The other hooks that run after a tool, any of which may be redacting its output.

Claude Code runs all hooks at once, each on the original. So Halo would store what such a hook
removes, and whichever finished last would win.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from halo_format_claude._plugin.folder import HOOK_TOOL, config_folder
from halo_format_claude._plugin.settings import (
    COMMAND_LINE,
    ClaudeSettings,
    as_array,
    as_object,
    read_json,
)

_WITH_FRONT_MATTER = ("SKILL.md", "skills/*/SKILL.md", "agents/**/*.md", "commands/**/*.md")


class OtherHook(NamedTuple):
    matcher: str
    source: Path


def other_hooks(claude: ClaudeSettings) -> list[OtherHook]:
    """In settings, plugins, Skills, commands and agents. The last three count even when idle."""
    settings = list(claude.each())
    tables = [(path, each.get("hooks")) for path, each in settings]
    enabled = {}
    for _, each in settings:
        enabled.update(as_object(each.get("enabledPlugins")))
    plugins = [*_plugins(claude.folders, enabled), *map(Path, claude.given("--plugin-dir"))]
    for plugin in plugins:
        tables += _tables_of_plugin(plugin)
    for agents in claude.given_as_json("--agents"):
        tables += [(COMMAND_LINE, as_object(agent).get("hooks")) for agent in agents.values()]
    for root in [*claude.folders, *plugins]:
        paths = [path for pattern in _WITH_FRONT_MATTER for path in root.glob(pattern)]
        tables += [(path, _front_matter(path).get("hooks")) for path in paths]
    return [hook for path, table in tables for hook in _hooks_in(table, path)]


def _hooks_in(table: object, source: Path) -> Iterator[OtherHook]:
    for group in map(as_object, as_array(as_object(table).get("PostToolUse"))):
        if any(map(_may_redact, map(as_object, as_array(group.get("hooks"))))):
            yield OtherHook(str(group.get("matcher") or ""), source)


def _may_redact(hook: dict[str, Any]) -> bool:
    is_ours = (hook.get("server"), hook.get("tool")) == ("plugin:halo:halo", HOOK_TOOL)
    is_ours |= "halo-claude" in str(hook.get("command"))
    # Nothing waits for a hook that runs in the background.
    return not (is_ours or hook.get("async"))


def _plugins(roots: list[Path], enabled: dict[str, Any]) -> Iterator[Path]:
    found = [
        (f"{manifest.parent.name}@skills-dir", manifest.parent)
        for root in roots
        for manifest in root.glob("skills/*/.claude-plugin")
    ]
    installed = read_json(config_folder() / "plugins" / "installed_plugins.json")
    for name, copies in as_object(installed.get("plugins")).items():
        found += [
            (name, Path(str(as_object(each).get("installPath")))) for each in as_array(copies)
        ]
    return (folder for name, folder in found if enabled.get(name) is not False)


def _tables_of_plugin(folder: Path) -> Iterator[tuple[Path, object]]:
    manifest = folder / ".claude-plugin" / "plugin.json"
    for given in ["hooks/hooks.json", *as_array(read_json(manifest).get("hooks"))]:
        is_file = isinstance(given, str)
        table = read_json(folder / given) if is_file else as_object(given)
        yield folder / given if is_file else manifest, table.get("hooks", table)


def _front_matter(path: Path) -> dict[str, Any]:
    try:
        start, matter, _ = path.read_text(encoding="utf-8-sig").split("---", 2)
        return as_object(yaml.safe_load(matter)) if not start and "PostToolUse" in matter else {}
    except (OSError, ValueError, yaml.YAMLError):
        return {}
