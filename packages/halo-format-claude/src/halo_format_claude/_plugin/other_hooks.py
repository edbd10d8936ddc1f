"""The other hooks that run after a tool, any of which may be redacting its output.

Claude Code runs all hooks at once, each on the original. So Halo would store what such a hook
removes, and whichever finished last would win.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from halo_format_claude._plugin.folder import HOOK_TOOL, config_folder

_MANAGED = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}


class OtherHook(NamedTuple):
    matcher: str
    source: Path


def settings_files(project: Path | None) -> list[Path]:
    """Those in force, from the weakest on."""
    files = [config_folder() / "settings.json"]
    for root in [*_main_checkout(project), project] if project else []:
        files += [root / ".claude" / "settings.json", root / ".claude" / "settings.local.json"]
    managed = Path(_MANAGED.get(sys.platform, "/etc/claude-code"))
    files += [config_folder() / "remote-settings.json", managed / "managed-settings.json"]
    return [*files, *sorted(managed.glob("managed-settings.d/*.json"))]


def other_hooks(project: Path | None) -> list[OtherHook]:
    """In settings, plugins, Skills and agents. Those of a Skill or agent count even when idle."""
    settings = {path: read_json(path) for path in settings_files(project)}
    tables = [(path, each.get("hooks")) for path, each in settings.items()]
    enabled = {}
    for each in settings.values():
        enabled.update(_object(each.get("enabledPlugins")))
    roots = [config_folder(), *([project / ".claude"] if project else [])]
    for plugin in _plugins(roots, enabled):
        tables += _tables_of_plugin(plugin)
    for root in roots:
        for path in [*root.glob("skills/*/SKILL.md"), *root.glob("agents/**/*.md")]:
            tables.append((path, _front_matter(path).get("hooks")))
    return [hook for path, table in tables for hook in _hooks_in(table, path)]


def read_json(path: Path) -> dict[str, Any]:
    """Empty for a file that is absent or malformed, which Claude Code passes over too."""
    try:
        return _object(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return {}


def _hooks_in(table: object, source: Path) -> Iterator[OtherHook]:
    for group in map(_object, _array(_object(table).get("PostToolUse"))):
        if any(map(_may_redact, map(_object, _array(group.get("hooks"))))):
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
    for name, copies in _object(installed.get("plugins")).items():
        found += [(name, Path(str(_object(each).get("installPath")))) for each in _array(copies)]
    return (folder for name, folder in found if enabled.get(name) is not False)


def _tables_of_plugin(folder: Path) -> Iterator[tuple[Path, object]]:
    manifest = folder / ".claude-plugin" / "plugin.json"
    for given in ["hooks/hooks.json", *_array(read_json(manifest).get("hooks"))]:
        is_file = isinstance(given, str)
        table = read_json(folder / given) if is_file else _object(given)
        yield folder / given if is_file else manifest, table.get("hooks", table)


def _front_matter(path: Path) -> dict[str, Any]:
    try:
        start, matter, _ = path.read_text(encoding="utf-8-sig").split("---", 2)
        return _object(yaml.safe_load(matter)) if not start and "PostToolUse" in matter else {}
    except (OSError, ValueError, yaml.YAMLError):
        return {}


def _main_checkout(project: Path) -> list[Path]:
    """A git worktree also has the local settings of the checkout that it belongs to."""
    try:
        link = (project / ".git").read_text(encoding="utf-8")
    except (OSError, ValueError):
        return []
    folder = project / link.removeprefix("gitdir:").strip()
    return [folder.parents[2]] if folder.parent.name == "worktrees" else []


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _array(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] * (value is not None)
