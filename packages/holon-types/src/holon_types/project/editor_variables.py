"""Editors' variables as ours: a path where we know it, and `${VAR}` for what the user supplies."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from holon_types.dependency import variable_name
from holon_types.errors import InputError

_HOME = "${USERPROFILE}" if os.name == "nt" else "${HOME}"
# OpenCode writes `{env:NAME}` and `{file:PATH}`, with no `$`.
_VARIABLE = re.compile(
    r"(?:\$\{|\{(?=env:|file:))(?P<braced>[^{}]+)\}|\$(?P<bare>[A-Za-z_]\w*)", re.ASCII
)
_WORKSPACE = (
    *("workspaceFolder", "workspaceRoot", "cwd"),  # VS Code and Cursor.
    *("workspacePath", "CLAUDE_PROJECT_DIR"),
)
_FILES_FOLDER = ("extensionPath", "CLAUDE_PLUGIN_ROOT")
_EDITORS_STATE = re.compile(
    r"[A-Za-z]+:[^-=?+\d ].*|(file|relativeFile|selected)([A-Z]\w*)?|(line|column)Number|execPath"
)
# Always set, so an input called `path` or `user` would take their values and never its default.
_SYSTEM_VARIABLES = frozenset({
    "HOME", "HOSTNAME", "LANG", "LOGNAME", "PATH", "PWD", "SHELL", "TEMP", "TERM", "TMP", "TMPDIR",
    "USER", "USERNAME",
})  # fmt: skip


@dataclass(frozen=True)
class Variables:
    """What the variables in one file stand for."""

    workspace: Path
    files_folder: Path
    input_defaults: Mapping[str, str]
    takes_bare_names: bool
    """Whether `$VAR` is a variable too, as in Gemini CLI."""
    start: Path | None = None
    """The folder that paths are relative to, which keeps a lock portable. None for absolute."""
    server_env: Mapping[str, str] = field(default_factory=dict)
    """The server's own `env`, from which a program such as mcp-remote fills in its arguments."""

    def text(self, text: str) -> str:
        """Raises `InputError` for a variable that only the editor can fill in."""
        return _VARIABLE.sub(self._replacement, text)

    def path(self, text: str) -> str:
        """As `text`, where `~` is the home folder."""
        return self.text(re.sub(r"^~(?=$|[/\\])", "${userHome}", text))

    def _replacement(self, found: re.Match[str]) -> str:
        if name := found["bare"]:
            # Gemini CLI leaves an unset one as it is, so `pa$word` is text.
            is_variable = self.takes_bare_names and (name.isupper() or name in os.environ)
            return f"${{{name}}}" if is_variable else found[0]
        name = found["braced"]
        if (
            name.partition(":-")[0] in _WORKSPACE
            or name == f"workspaceFolder:{self.workspace.name}"
        ):
            return self._folder(self.workspace, found)
        if name in _FILES_FOLDER:
            return self._folder(self.files_folder, found)
        match name.split(":", 1):
            case ["workspaceFolderBasename" | "workspaceRootFolderName"]:
                return self.workspace.name
            case ["userHome"]:
                return _HOME
            case ["/" | "pathSeparator"]:
                return os.sep
            case ["env", variable] if re.fullmatch(r"[A-Za-z_]\w*(:-.*)?", variable):
                return f"${{{variable}}}"
            case ["input", input_]:
                return self._input(input_)
        if _EDITORS_STATE.fullmatch(name):
            raise InputError(f"only the editor can fill in {found[0]}")
        if (value := self.server_env.get(name)) is not None:
            return _with_default(name, value)
        return found[0]

    def _folder(self, folder: Path, found: re.Match[str]) -> str:
        is_in_url = re.search(r"://+$", found.string[: found.start()])
        if self.start is None or is_in_url:
            return folder.as_posix()
        try:
            # `..` leads out of where a link points, not out of where it stands.
            return Path(os.path.relpath(folder.resolve(), self.start.resolve())).as_posix()
        except ValueError:  # On another drive.
            return folder.as_posix()

    def _input(self, input_: str) -> str:
        name = variable_name(input_)
        name = f"INPUT_{name}" if name in _SYSTEM_VARIABLES else name
        if (default := self.input_defaults.get(input_)) is None:
            return f"${{{name}}}"
        return _with_default(name, replace(self, input_defaults={}).text(default))


def _with_default(name: str, default: str) -> str:
    """Variables don't nest, so a default that holds one stands alone."""
    return default if "}" in default else f"${{{name}:-{default}}}"
