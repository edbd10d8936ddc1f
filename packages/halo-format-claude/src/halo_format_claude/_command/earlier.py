"""Taking out an installation of version 1, which added to Claude Code's own settings files.

Its record lists the keys that were its doing, each as a path. An empty path means the file.
"""

import os
import re
from pathlib import Path
from typing import Any

from halo_format.tooling import ConfigFile
from halo_format_claude._plugin.folder import config_folder

_HOOK = re.compile(r"(^|[/\\])halo-claude(\.exe)?'? hook( |$)", re.IGNORECASE)
_SERVER = ["mcpServers", "halo"]


class EarlierInstallation:
    """It is empty unless the record is of version 1.

    Raises:
        HaloError: A settings file cannot be read.
    """

    def __init__(self, project: Path | None, record: dict[str, Any]) -> None:
        self.store: str | None = None
        self.paths: list[Path] = []
        """The files that change."""
        self._edits: list[tuple[ConfigFile, list[Any]]] = []
        if record.get("version") != 1:
            return
        if project:
            paths = project / ".claude" / "settings.local.json", project / ".mcp.json"
        else:
            folder = config_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
            paths = config_folder() / "settings.json", folder / ".claude.json"
        settings, servers = (ConfigFile(path, default="{}\n") for path in paths)
        _remove_hooks(settings)
        keeps_server = self._remove_server(servers, record["servers"])
        # `halo wrap` needs the server that stays to be enabled and permitted.
        added = [key for key in record["settings"] if not (keeps_server and "halo" in str(key))]
        self._edits = [(settings, added), (servers, record["servers"])]
        for file, keys in self._edits:
            _take_back(file, keys)
        self.paths = [file.path for file, _ in self._edits if file.json.text != file.original]

    def take_out(self) -> None:
        for file, added in self._edits:
            if [] in added and not file.json.value and not file.json.comments():
                file.path.unlink(missing_ok=True)
            else:
                file.save()

    def _remove_server(self, servers: ConfigFile, added: list[Any]) -> bool:
        """Whether a fetch server stays."""
        args = _at(servers.json.value, [*_SERVER, "args"])
        if not isinstance(args, list) or "serve" not in args:
            return False
        self.store = args[args.index("--store") + 1] if "--store" in args[:-1] else None
        if _SERVER not in added:
            return True
        if '"--shared"' not in servers.json.text:
            servers.json.remove(_SERVER)
            return False
        # Wrapped servers still need it, and with these words `halo unwrap` will remove it.
        for at, word in enumerate(["--was", "absent"], len(args)):
            servers.json.add([*_SERVER, "args", at], word)
        return True


def _remove_hooks(settings: ConfigFile) -> None:
    for event in ("PostToolUse", "PostToolUseFailure"):
        groups = _at(settings.json.value, ["hooks", event]) or []
        for at, group in reversed(list(enumerate(groups))):
            hooks = _at(group, ["hooks"]) or []
            ours = [n for n, hook in enumerate(hooks) if _HOOK.search(str(_at(hook, ["command"])))]
            if ours and len(ours) == len(hooks):
                settings.json.remove(["hooks", event, at])
            else:
                for index in reversed(ours):
                    settings.json.remove(["hooks", event, at, "hooks", index])


def _take_back(file: ConfigFile, added: list[Any]) -> None:
    """Remove the words that were put in lists, and the objects and lists that are left empty."""
    for *parent, key in sorted(filter(None, added), key=len, reverse=True):
        container = _at(file.json.value, parent)
        if isinstance(container, list) and key in container:
            file.json.remove([*parent, container.index(key)])
        elif isinstance(container, dict) and container.get(key) in ({}, []):
            file.json.remove([*parent, key])


def _at(value: Any, keys: list[Any]) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
