"""Claude Code's own settings: the files in force, and the flags that it was started with."""

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from halo_format_claude._events.encoder import forbids
from halo_format_claude._plugin.folder import FETCH, config_folder

COMMAND_LINE = Path("Claude Code's command line")
_MANAGED = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}


class ClaudeSettings:
    """Files are read each time, since Claude Code takes up a change without a restart."""

    def __init__(self, project: Path | None, words: list[str] | None = None) -> None:
        self._project, self._words = project, words or []

    @classmethod
    def of_parent(cls, project: Path) -> "ClaudeSettings":
        """Those of the CLI that started this process, perhaps through a shell or a launcher."""
        words: list[str] = []
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process().parents()[:2]:
                words += [*process.cmdline(), "--"]
        return cls(project, words)

    @property
    def folders(self) -> list[Path]:
        """The user's, and each `.claude` from the root down to the project."""
        above = [*reversed(self._project.parents), self._project] if self._project else []
        roots = [each for folder in above for each in (*_main_checkout(folder), folder)]
        return list(dict.fromkeys([config_folder(), *(root / ".claude" for root in roots)]))

    def each(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        """From the weakest on."""
        names = ("settings.json", "settings.local.json")
        files = [folder / name for folder in self.folders for name in names]
        yield from ((path, read_json(path)) for path in files)
        yield from ((COMMAND_LINE, each) for each in self.given_as_json("--settings"))
        managed = Path(_MANAGED.get(sys.platform, "/etc/claude-code"))
        files = [config_folder() / "remote-settings.json", managed / "managed-settings.json"]
        files += sorted(managed.glob("managed-settings.d/*.json"))
        yield from ((path, read_json(path)) for path in files)

    def denying_fetch(self) -> Path | None:
        """Where a rule denies the fetch tool, if one does."""
        flags = [*self.given("--disallowedTools"), *self.given("--disallowed-tools")]
        if forbids(" ".join(flags).replace(",", " ").split(), FETCH):
            return COMMAND_LINE
        rules = {path: as_object(each.get("permissions")).get("deny") for path, each in self.each()}
        return next((path for path in rules if forbids(as_array(rules[path]), FETCH)), None)

    def given(self, flag: str) -> Iterator[str]:
        """The words that follow a flag."""
        is_after = False
        for word in self._words:
            name, has_value, value = word.partition("=")
            if name == flag and has_value:
                yield value
            if word.startswith("-"):
                is_after = word == flag
            elif is_after:
                yield word

    def given_as_json(self, flag: str) -> Iterator[dict[str, Any]]:
        """Each is JSON, or a file of it."""
        for word in self.given(flag):
            try:
                yield as_object(json.loads(word))
            except ValueError:
                yield read_json(Path(word))


def read_json(path: Path) -> dict[str, Any]:
    """Empty for a file that is absent or malformed, which Claude Code passes over too."""
    try:
        return as_object(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return {}


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_array(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] * (value is not None)


def _main_checkout(project: Path) -> list[Path]:
    """A git worktree also has the local settings of the checkout that it belongs to."""
    try:
        link = (project / ".git").read_text(encoding="utf-8")
    except (OSError, ValueError):
        return []
    folder = project / link.removeprefix("gitdir:").strip()
    return [folder.parents[2]] if folder.parent.name == "worktrees" else []
