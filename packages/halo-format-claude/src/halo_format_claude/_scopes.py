"""Where Claude Code keeps a user's settings and a project's, and so where Halo may be installed."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Scope:
    settings: Path
    servers: Path
    is_project: bool

    @classmethod
    def of_user(cls, env: Mapping[str, str] = os.environ) -> "Scope":
        if chosen := env.get("CLAUDE_CONFIG_DIR"):
            folder = Path(chosen).absolute()
            return cls(folder / "settings.json", folder / ".claude.json", False)
        home = Path(
            env.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")
        )
        return cls(home / ".claude" / "settings.json", home / ".claude.json", False)

    @classmethod
    def of_project(cls, root: Path) -> "Scope":
        """The user's own settings for it, not the team's: the hook names paths on this machine."""
        return cls(root / ".claude" / "settings.local.json", root / ".mcp.json", True)

    @property
    def other_settings(self) -> list[Path]:
        """The other files that are sure to be in force wherever these settings are."""
        if not self.is_project:
            return []
        return [self.settings.with_name("settings.json"), Scope.of_user().settings]

    @property
    def skill(self) -> Path:
        return self.settings.parent / "skills" / "halo"

    @property
    def receipt(self) -> Path:
        return self.skill / ".installed.json"


def is_installed(cwd: Path, env: Mapping[str, str]) -> bool:
    """Whether a CLI that is started like this may find the hook of `halo-claude install`."""
    scopes = [Scope.of_user(env), *map(Scope.of_project, (cwd, *cwd.parents))]
    return any(os.path.exists(scope.receipt) for scope in scopes)
